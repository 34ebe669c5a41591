# Metaphor novelty (Do Dinh et al. 2018), with the crowd's real answers.
defaults: [humour, _self_]

name: metaphor
