# Joint-SLT without glosses: the teacher of simulslt_no_gloss.yaml.
defaults:
  - _self_
  - recipes/papers/joint_slt
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  ctc_head: none
