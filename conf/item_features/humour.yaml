# The 127 humour features.
defaults: [none, _self_]

name: humour
humour: true
