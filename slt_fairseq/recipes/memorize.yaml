# @package _global_
# Learns a handful of clips by heart. This proves the path from file to text, and says nothing
# about quality.
defaults:
  - /recipes/base
  - /recipes/schedule/linear
  - _self_
model:
  _name: gaslt_small
  embed_dim: 96
  ffn_dim: 256
  dropout: 0.0
  embed_dropout: 0.0
  standardize: true
criterion:
  _name: label_smoothed_kt
  label_smoothing: 0.0
  kt_weight: 0
dataset:
  validate_interval_updates: 300
lr_scheduler:
  warmup_updates: 30
optimization:
  lr: [0.003]
  max_update: 300
generation:
  beam: 5
  lenpen: 1.0
