# SimulSLT's published recipe without glosses.
# Set criterion.teacher to a checkpoint of joint_slt_no_gloss.yaml.
defaults:
  - _self_
  - recipes/papers/simulslt
hydra:
  searchpath: [pkg://slt_fairseq]
model:
  ctc_head: none
  segments: static
  segment_ms: 600
