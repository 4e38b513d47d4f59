# GASLT at the small size, on skeletons.
defaults:
  - _self_
  - recipes/base
  - recipes/network/small
  - recipes/schedule/linear
hydra:
  searchpath: [pkg://slt_fairseq]
task:
  time_stretch: 0.2
model:
  _name: gaslt_small
  pool_frames: 2
  velocities: true
  standardize: true
  feature_noise: 0.1
criterion:
  _name: label_smoothed_kt
  kt_weight: 10
dataset:
  validate_interval_updates: 1000
lr_scheduler:
  warmup_updates: 400
optimization:
  lr: [0.002]
  max_update: 8000
generation:
  beam: 5
  lenpen: 2.0
