# @package _global_
# SimulSLT's published recipe with glosses, at k = 3.
defaults:
  - /recipes/base
  - /recipes/schedule/plateau
  - _self_
task:
  waitk: "3"
  valid_beam: 3
model:
  _name: simulslt
criterion:
  _name: ctc_distillation
  teacher: null
  distill: both
  label_smoothing: 0.4
generation:
  beam: 3
  lenpen: 0.0
