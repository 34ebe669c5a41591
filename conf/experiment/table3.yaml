# @package _global_
# Table 3: every model, tested on the Ig Nobel winners.
defaults:
  - override /split: winners

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: bow_lr,bow_rf,iggy,bert_f,scibert_f,bert_f_tuned,scibert_f_tuned,bert,scibert
