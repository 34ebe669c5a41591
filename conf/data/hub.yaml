# Anything that datasets.load_dataset opens: a hub name or a local folder.
name: hub
path: ???
subset: null
split: train  # the part to load, which Iggy then splits itself
revision: null
text_column: null
label_column: null
