# Simultaneous translation without glosses: gloss attention, knowledge transfer and the adaptive
# policy.
defaults:
  - _self_
  - shared/corpus
  - shared/short
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: simul_gaslt_small
  window: 12
criterion:
  _name: prefix_distillation
  kt_weight: 10
optimization:
  max_update: 4000
