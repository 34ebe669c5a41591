# @package _global_
# GPPL's Task 1 (Tables 3 to 5, Figure 1): rank all items from all answers, with no features.
defaults:
  - override /model: gppl
  - override /data: humour
  - override /item_features: none

data:
  held_out: false
  save_model: false
