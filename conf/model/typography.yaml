# How much of the labels shows in typography alone. It sees nothing without text=raw.
name: typography
architecture: cue_regression
cues: [full_stop, title_case, non_ascii]
