# One of the paper's simple baselines (section 5), as a logistic regression.
name: length
architecture: cue_regression
cues: [length]
