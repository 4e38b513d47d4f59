# GASLT at the paper's size and on its schedule. The folder's tokens are characters.
defaults:
  - _self_
  - recipes/base
  - recipes/network/gaslt
  - recipes/schedule/plateau
hydra:
  searchpath: [pkg://slt_fairseq]
