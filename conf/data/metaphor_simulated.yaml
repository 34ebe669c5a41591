# The same metaphors, with answers simulated from their gold scores. Not comparable with the paper.
defaults: [humour, _self_]

name: metaphor_simulated
