# One of the paper's simple baselines (section 5), as a logistic regression.
name: colon
architecture: cue_regression
cues: [colon]
