# SimulSLT for RWTH-BOSTON-104, one model for k = 1, 2 and 3.
# Set criterion.teacher to an offline checkpoint to distil from it.
defaults:
  - _self_
  - shared/corpus
hydra:
  searchpath: [pkg://slt_fairseq]
task:
  waitk: "1,2,3"
model:
  _name: simulslt_small
criterion:
  _name: ctc_distillation
  teacher: null
dataset:
  validate_interval_updates: 2000 # dev is too small to choose by
optimization:
  max_update: 2000
