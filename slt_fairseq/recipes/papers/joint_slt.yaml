# @package _global_
# Joint-SLT (Camgöz et al., 2020) as SignJoey trains it. It is also SimulSLT's teacher.
defaults:
  - /recipes/base
  - /recipes/network/signjoey
  - /recipes/schedule/plateau
  - _self_
model:
  _name: joint_slt
  encoder_layers: 3
  decoder_layers: 3
  dropout: 0.1
criterion:
  _name: label_smoothed_kt
  label_smoothing: 0.0
lr_scheduler:
  lr_shrink: 0.7
  lr_patience: 8
optimization:
  lr: [0.001]
generation:
  beam: 3
  lenpen: 0.0
