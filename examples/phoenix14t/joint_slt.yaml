# Joint-SLT with glosses, on its own recipe. It is SimulSLT's teacher.
defaults:
  - _self_
  - recipes/papers/joint_slt
hydra:
  searchpath: [pkg://slt_fairseq]
