# A perceptron over the humour features (appendix C.2).
name: iggy
architecture: perceptron
least_spread: 0.0  # a floor on each feature's deviation, as a share of its mean; try 0.1 on few rows
hidden: 256
dropout: 0.0
optimiser: adam
lr: 1e-3
weight_decay: 0.01  # the paper's L2 penalty of 2, as scikit-learn applies it to batches of 200
epochs: 200
batch_size: 200
warmup: null
max_gradient_norm: null
patience: 10
