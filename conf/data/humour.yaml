# The 4,030 puns, jokes and proverbs of Simpson et al. (2019), with their crowd's comparisons.
name: humour
held_out: true  # 60% of the items for training, 20% for validation, 20% for testing; or all for training
split_seed: 41  # the authors' split
share: 1.0  # of the training answers to use
subsample: annotation  # draw single answers; or pair, to draw pairs with all their answers
final_fit: false  # fit once more on all answers, to save as model/
save_model: true
