# Mean-pooled vectors of frozen encoders.
defaults: [none, _self_]

name: encoder
embeddings:
  - {encoder: general, depths: [1]}
  - {encoder: sentence, depths: [1]}
