# All 127, with every 4th word masked at once: 4 passes a title.
defaults: [paper, _self_]

name: fast
mask_stride: 4
