# @package _global_
# What the recipes for RWTH-BOSTON-104 share: 141 training sentences of hand and nose positions.
defaults:
  - /recipes/base
  - /recipes/schedule/linear
  - _self_
common:
  log_interval: 500
task:
  time_stretch: 0.25
  valid_beam: 5
model:
  embed_dim: 96
  ffn_dim: 256
  dropout: 0.2
  inner_dropout: 0.0
  token_dropout: 0.3
  origin_columns: "4,5" # the nose
  pool_frames: 3
  velocities: true
  standardize: true
  feature_noise: 0.15
  clip_noise: 0.15
criterion:
  label_smoothing: 0.1
  ctc_weight: 4
lr_scheduler:
  warmup_updates: 200
optimization:
  lr: [0.003]
checkpoint:
  best_checkpoint_metric: wer
generation:
  beam: 5
  lenpen: 1.0
