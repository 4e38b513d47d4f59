# @package _global_
# The short schedule. Each recipe gives its number of updates.
defaults:
  - /recipes/schedule/linear
  - _self_
dataset:
  validate_interval_updates: 1000
lr_scheduler:
  warmup_updates: 400
optimization:
  lr: [0.002]
