# Kernel regression on a small frozen encoder, distilled from `best` on the science titles.
# Each fit trains its own teacher, so the test rows stay unseen.
defaults:
  - best@teacher
  - _self_

name: sieve
architecture: student
embeddings:
  - {encoder: quick, depths: [0.5, 1]}
corpus_titles: 120000
random_titles: 8000  # The teacher scores these,
picked_titles: 6000  # and then those that a first fit likes most, as the top is what matters.
dimensions: 384
points: 4096
length: 1.2
ridge: 0.03
