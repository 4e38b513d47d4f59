# GASLT's published model on a short, fixed schedule.
# This kind of schedule was measured on simulated features at the small size only: see docs/speed.md.
defaults:
  - _self_
  - recipes/base
  - recipes/network/gaslt
  - recipes/network/signjoey
  - recipes/schedule/linear
hydra:
  searchpath: [pkg://slt_fairseq]
dataset:
  validate_interval_updates: 1000
lr_scheduler:
  warmup_updates: 800
optimization:
  lr: [0.0007]
  max_update: 8000
