# The humour features joined to frozen SciBERT's [CLS] vector.
defaults: [bert_f, _self_]

name: scibert_f
encoder: science
