# ModernBERT stands in for SciBERT.
defaults: [paper, _self_]

name: modern
science: answerdotai/ModernBERT-base
