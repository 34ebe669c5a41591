# scibert_f with its settings chosen in each fold, on that fold's validation rows.
defaults: [bert_f_tuned, _self_]

name: scibert_f_tuned
encoder: science
