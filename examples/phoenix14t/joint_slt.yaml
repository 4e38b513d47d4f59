# Joint-SLT with glosses, at SimulSLT's size: its teacher.
defaults:
  - _self_
  - recipes/papers/joint_slt
hydra:
  searchpath: [pkg://slt_fairseq]
