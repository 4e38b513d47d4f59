# @package _global_
# Joint-SLT with glosses, at SimulSLT's size: its teacher.
defaults:
  - /recipes/base
  - /recipes/schedule/plateau
  - _self_
task:
  valid_beam: 3
model:
  _name: joint_slt
  encoder_layers: 3
  decoder_layers: 3
  dropout: 0.3
  decoder_dropout: 0.6
criterion:
  _name: label_smoothed_kt
  label_smoothing: 0.4
generation:
  beam: 3
  lenpen: 0.0
