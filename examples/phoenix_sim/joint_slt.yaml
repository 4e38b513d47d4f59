# Joint-SLT at the small size: SimulSLT's teacher.
defaults:
  - _self_
  - shared/corpus
  - shared/short
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: joint_slt_small
criterion:
  _name: label_smoothed_kt
optimization:
  max_update: 4000
