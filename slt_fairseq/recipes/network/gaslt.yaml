# @package _global_
# GASLT's network and loss, at the paper's size.
model:
  _name: gaslt
criterion:
  _name: label_smoothed_kt
  kt_weight: 10 # the authors' setting; the paper's equation has 1
  label_smoothing: 0.4
generation:
  beam: 5
  lenpen: 1.0 # `slt tune` chooses both on dev, as the paper does
