# SimulSLT on static segments, at the small size.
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
  ctc_head: none
  segments: static
criterion:
  _name: ctc_distillation
  teacher: null
optimization:
  max_update: 4000
