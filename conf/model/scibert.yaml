# SciBERT, fine-tuned.
defaults: [bert, _self_]

name: scibert
encoder: science
