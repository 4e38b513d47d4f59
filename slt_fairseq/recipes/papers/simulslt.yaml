# @package _global_
# SimulSLT with glosses, at k = 3, as its authors' code trains it.
defaults:
  - /recipes/base
  - /recipes/network/signjoey
  - /recipes/schedule/plateau
  - _self_
task:
  waitk: "3"
  valid_beam: 3
model:
  _name: simulslt
  gloss_decoder: bidirectional
criterion:
  _name: ctc_distillation
  teacher: null
  distill: both
  label_smoothing: 0.0
generation:
  beam: 3
  lenpen: 0.0
