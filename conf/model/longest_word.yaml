# One of the paper's simple baselines (section 5), as a logistic regression.
name: longest_word
architecture: cue_regression
cues: [longest_word]
