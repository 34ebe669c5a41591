# Items are known only by their answers.
name: none
embeddings: []  # each with an encoder (a slot, hub name or folder) and depths (1 is the last layer)
word_vectors: null  # a word2vec file; or encoder, for the input embeddings of encoders.general
linguistic: []  # of frequency, polysemy, bigrams
humour: false  # the humour features, as `features` sets them
joined: false  # one kernel over all columns, rather than a sum with one for each block
