# SimulSLT at the small size, one model for every k.
# Set criterion.teacher to an offline checkpoint to distil from it.
defaults:
  - _self_
  - shared/corpus
  - shared/short
hydra:
  searchpath: [pkg://slt_fairseq]
task:
  waitk: "1,3,5,7"
model:
  _name: simulslt_small
criterion:
  _name: ctc_distillation
  teacher: null
optimization:
  max_update: 4000
