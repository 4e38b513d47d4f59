# @package _global_
# `slt train` on a small corpus with few values a frame, such as places or joint angles.
# Their changes tell as much as their values, and each signer shifts them a little.
defaults:
  - /recipes/input/features
  - /recipes/network/tiny
  - _self_
task:
  time_stretch: 0.35
model:
  velocities: true
  conv_steps: 5
  feature_noise: 0.15
  clip_noise: 0.15
criterion:
  ctc_weight: 4
