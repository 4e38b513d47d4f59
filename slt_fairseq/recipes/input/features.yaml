# @package _global_
# `slt train` on ready-made features: a small GASLT.
defaults:
  - /recipes/network/small
  - _self_
task:
  time_stretch: 0.2
model:
  _name: gaslt_small
  standardize: true
  feature_noise: 0.1
criterion:
  _name: label_smoothed_kt
optimization:
  lr: [0.002]
generation:
  beam: 5
  lenpen: 1.0
