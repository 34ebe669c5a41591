# Mean-pooled vectors of frozen encoders. The layers were chosen on the humour validation items.
defaults: [none, _self_]

name: encoder
embeddings:
  - {encoder: sentence, depths: [0.25, 0.5, 0.75]}
  - {encoder: general, depths: [0.75]}
