# @package _global_
# Table 2: every model, over 5 folds.
defaults:
  - override /split: cv

split:
  final_fit: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: bow_lr,bow_rf,iggy,bert_f,scibert_f,bert_f_tuned,scibert_f_tuned,bert,scibert
