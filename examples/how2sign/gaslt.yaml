# GASLT at the paper's size and on its schedule. The paper has no How2Sign results.
defaults:
  - _self_
  - recipes/base
  - recipes/network/gaslt
  - recipes/schedule/plateau
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  standardize: true
