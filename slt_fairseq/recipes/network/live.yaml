# @package _global_
# `slt train --live`: a small SimulSLT, one model for every k.
task:
  waitk: "1,3,5,7"
model:
  _name: simulslt_small
criterion:
  _name: ctc_distillation
