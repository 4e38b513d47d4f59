# GASLT at the small size, for a CPU.
defaults:
  - _self_
  - shared/corpus
  - shared/short
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: gaslt_small
criterion:
  _name: label_smoothed_kt
  kt_weight: 10
optimization:
  max_update: 4000
