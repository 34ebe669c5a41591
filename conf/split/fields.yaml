# Leave one field out: test on each value of the `field` column in turn.
name: fields
seed: ${seed}
final_fit: true
