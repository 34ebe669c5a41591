# 80% training, 10% validation, 10% test.
name: holdout
seed: ${seed}
