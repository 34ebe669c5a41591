# Logistic regression on a binary bag of words.
name: bow_lr
architecture: word_regression
min_titles: 3
inverse_penalty: 1.0
