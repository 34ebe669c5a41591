# One of the paper's simple baselines (section 5), as a logistic regression.
name: question_mark
architecture: cue_regression
cues: [question_mark]
