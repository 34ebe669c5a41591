# Invented titles, model-written and model-labelled.
name: sample
