# SimulSLT's published recipe with glosses.
# Set criterion.teacher to a checkpoint of joint_slt.yaml.
defaults:
  - _self_
  - recipes/papers/simulslt
hydra:
  searchpath: [pkg://slt_fairseq]
