# @package _global_
# `slt train` with a GPU and a large corpus: GASLT at the paper's size.
model:
  _name: gaslt
  dropout: 0.3
optimization:
  lr: [0.0007]
