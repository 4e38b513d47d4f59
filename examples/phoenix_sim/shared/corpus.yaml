# @package _global_
# What the recipes for PHOENIX-sim share.
defaults:
  - /recipes/base
  - /recipes/network/small
  - _self_
common:
  log_interval: 200
generation:
  beam: 5
  lenpen: 2.0
