# GASLT at the paper's size and on its schedule: ten sign languages into English, in one model.
defaults:
  - _self_
  - recipes/base
  - recipes/network/gaslt
  - recipes/schedule/plateau
hydra:
  searchpath: [pkg://slt_fairseq]
