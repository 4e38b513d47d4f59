# @package _global_
# `slt train` on key points: a small GASLT behind the key point front end.
defaults:
  - /recipes/network/small
  - _self_
task:
  time_stretch: 0.35
model:
  _name: gaslt_small
  conv_steps: 5
  clip_noise: 0.05
criterion:
  _name: label_smoothed_kt
  ctc_weight: 4
optimization:
  lr: [0.002]
generation:
  beam: 5
  lenpen: 1.0
