# Joint-SLT without glosses: the teacher of simulslt_no_gloss.yaml.
defaults:
  - _self_
  - shared/corpus
  - shared/short
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: joint_slt_small
  ctc_head: none
criterion:
  _name: label_smoothed_kt
optimization:
  max_update: 4000
