# GASLT's published recipe.
defaults:
  - _self_
  - recipes/papers/gaslt
hydra:
  searchpath: [pkg://slt_fairseq]
