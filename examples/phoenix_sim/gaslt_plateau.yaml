# The model of gaslt.yaml under the paper's optimiser and schedule, for comparison.
defaults:
  - _self_
  - shared/corpus
  - recipes/schedule/plateau
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: gaslt_small
criterion:
  _name: label_smoothed_kt
  kt_weight: 10
