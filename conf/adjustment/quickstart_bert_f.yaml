# In the small sample some features hardly vary, and the paper's settings take only 18 tiny steps.
least_spread: 0.1
lr: 3e-4
epochs: 10
