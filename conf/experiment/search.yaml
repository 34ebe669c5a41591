# @package _global_
# A search for the lowest validation loss, by Optuna. It needs the optuna extra.
defaults:
  - override /model: bert_f
  - override /hydra/sweeper: optuna

hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 20
    n_jobs: 1
    max_failure_rate: 1.0  # a failed trial does not end the search
    sampler:
      seed: 42
    params:
      model.lr: tag(log, interval(1e-5, 3e-3))
      model.dropout: interval(0.0, 0.5)
      model.epochs: range(2, 10)
