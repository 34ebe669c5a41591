# BERT, fine-tuned (appendix C.3).
name: bert
architecture: fine_tuned
encoder: general  # which slot of `encoders`
pooling: cls
max_tokens: 128
dropout: 0.1
optimiser: adamw
lr: 5e-5
weight_decay: 0.01
epochs: 3
batch_size: 32
warmup: 0.1
max_gradient_norm: 1.0
patience: null
