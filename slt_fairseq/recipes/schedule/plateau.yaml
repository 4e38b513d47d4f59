# @package _global_
# The optimiser of both papers: Adam with L2, at a rate that halves whenever dev stops improving.
dataset:
  validate_interval_updates: 100
optimizer:
  _name: adam_l2
  adam_betas: [0.9, 0.998]
  adam_eps: 1.0e-8
  weight_decay: 0.001
lr_scheduler:
  _name: validation_plateau
  lr_shrink: 0.5
  lr_patience: 9
optimization:
  lr: [0.0005]
  stop_min_lr: 1.0e-7
