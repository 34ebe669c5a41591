# @package _global_
# The simple baselines of section 5, and typography alone. The sarcasm baseline is left out.
defaults:
  - override /split: cv

split:
  final_fit: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: length,longest_word,question_mark,colon,typography
