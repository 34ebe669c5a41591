name: cv
seed: ${seed}
folds: 5
final_fit: true  # fit once more on all rows, to save as model/
