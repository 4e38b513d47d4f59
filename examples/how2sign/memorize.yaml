# Learns a handful of clips by heart, to check the path from file to text.
defaults:
  - _self_
  - recipes/memorize
hydra:
  searchpath: [pkg://slt_fairseq]
