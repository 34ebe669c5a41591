# A random forest on a binary bag of words.
name: bow_rf
architecture: forest
min_titles: 3
trees: 100
