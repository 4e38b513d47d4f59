# @package _global_
# `slt train` on glosses: a Transformer that translates them into text.
model:
  _name: joint_slt_small
  dropout: 0.2
  inner_dropout: 0.0
  token_dropout: 0.1
criterion:
  _name: label_smoothed_kt
  label_smoothing: 0.1
  kt_weight: 0
  rdrop_weight: 1.0
optimization:
  lr: [0.002]
generation:
  beam: 5
  lenpen: 2.0
