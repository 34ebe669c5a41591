# bert_f with its settings chosen in each fold, on that fold's validation rows.
defaults: [bert_f, _self_]

name: bert_f_tuned
standardise_embedding: true
dropout: 0.3
epochs: 6
patience: 2
search:
  lr: [3e-5, 1e-4, 3e-4]
