# @package _global_
# GPPL's Task 4 (Figure 5): Task 3's runs and counting, judged on the training items. It gives both.
defaults: [task3, _self_]

hydra:
  sweeper:
    params:
      model: gppl,bws
