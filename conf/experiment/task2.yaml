# @package _global_
# GPPL's Task 2 (Table 6, Figures 2 and 3): rank unseen items, with the paper's settings and features.
defaults:
  - override /model: gppl_paper
  - override /data: humour
  - override /item_features: paper

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      item_features.linguistic: >-
        [],[frequency,polysemy],[frequency,bigrams],[polysemy,bigrams],[frequency,polysemy,bigrams]
