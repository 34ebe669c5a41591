# The paper's best set (Table 6). Name a word2vec file in word_vectors to use its vectors too.
defaults: [none, _self_]

name: paper
word_vectors: encoder
linguistic: [frequency, bigrams]
joined: true
