# Test on the prize winners and as many random serious titles.
name: winners
seed: ${seed}
