# @package _global_
# Regularisation that suits the small architectures, on a few thousand clips.
model:
  dropout: 0.2
  inner_dropout: 0.0
  token_dropout: 0.1
criterion:
  label_smoothing: 0.1
