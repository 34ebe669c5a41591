# @package _global_
# Every family of features left out in turn, beside all of them.
defaults:
  - override /split: cv

split:
  final_fit: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features.without: null,unexpected,simple,crude,funny
