# A model for the adaptive policy on RWTH-BOSTON-104.
defaults:
  - _self_
  - shared/corpus
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: simulslt_small
  change_head: true
criterion:
  _name: prefix_distillation
dataset:
  validate_interval_updates: 1750 # dev is too small to choose by
optimization:
  max_update: 1750 # as long as simulslt.yaml takes
