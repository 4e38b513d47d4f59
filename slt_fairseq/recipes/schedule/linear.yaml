# @package _global_
# AdamW at a rate that rises, then falls in a straight line to zero at the last update.
# A recipe adds the peak rate, the warm-up, the number of updates and how often to validate.
optimizer:
  _name: adam_l2
  adam_betas: [0.9, 0.98]
  weight_decay: 0.1
  decoupled: true
lr_scheduler:
  _name: polynomial_decay
  total_num_update: ${optimization.max_update}
