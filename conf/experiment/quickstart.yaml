# @package _global_
# The whole pipeline on the built-in sample. It downloads two small encoders and no data.
defaults:
  - override /data: sample
  - override /resources: sample
  - override /encoders: small

examples:
  - Do ducks judge people who eat bread in front of them?
  - The aerodynamics of a sneezing hamster
  - Renal outcomes after early dialysis in patients with sepsis
  - Thermal conductivity of doped silicon films at low temperature
