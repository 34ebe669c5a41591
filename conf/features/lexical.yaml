# The 118 that need no transformer pass.
defaults: [paper, _self_]

name: lexical
transformers: false
