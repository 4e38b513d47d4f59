# @package _global_
# GASLT as its authors' code trains it.
defaults:
  - /recipes/base
  - /recipes/network/gaslt
  - /recipes/network/signjoey
  - /recipes/schedule/plateau
  - _self_
task:
  valid_beam: 10
generation: # as in validation; `slt tune` then chooses both on dev, as the paper does
  beam: 10
  lenpen: 0.0
