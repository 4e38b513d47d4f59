# @package _global_
# GASLT's published recipe.
defaults:
  - /recipes/base
  - /recipes/network/gaslt
  - /recipes/schedule/plateau
  - _self_
