# A model for the adaptive policy; low_lag.args has its simuleval flags.
# Set criterion.teacher to an offline checkpoint to distil from it.
defaults:
  - _self_
  - shared/corpus
  - shared/short
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: simulslt_small
  change_head: true
criterion:
  _name: prefix_distillation
  teacher: null
optimization:
  max_update: 4200
