# GASLT for RWTH-BOSTON-104, with a CTC head.
defaults:
  - _self_
  - shared/corpus
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  _name: gaslt_small
  ctc_head: auto
criterion:
  _name: label_smoothed_kt
  kt_weight: 0 # the text is a gloss sequence, which Sentence-BERT has little to say about
dataset:
  validate_interval_updates: 2000 # dev is too small to choose by
optimization:
  max_update: 2000
