# @package _global_
# GPPL's Task 3 (Figure 4): rank unseen items from a share of the training answers.
defaults:
  - override /model: gppl
  - override /data: humour

data:
  save_model: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.subsample: annotation,pair
      data.share: 0.05,0.1,0.2,0.33,0.66,1.0
