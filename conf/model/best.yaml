# Kernel regression on several layers of two frozen encoders. Each fit weighs the layers, and
# chooses among the lengths and ridges, by the leave-one-out error on its own training rows.
name: best
architecture: kernel
embeddings:
  - {encoder: sentence, depths: [0.25, 0.5, 0.75, 1]}
  - {encoder: general, depths: [0.75, 1]}
dimensions: 256  # principal components
lengths: [0.6, 0.8, 1.1]
ridges: [0.03, 0.15]
max_rows: 8000  # a seeded sample of a larger table: the time grows with the cube of the rows
