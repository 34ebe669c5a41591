# As typed, as in the paper. Typography gives away the Ig Nobel labels.
name: raw
