# @package _global_
# `slt train --live` on text that follows the signs: a small SimulSLT that looks for its next word
# five times a second. It learns from random prefixes, so it knows when it cannot be sure yet.
task:
  policy: "stable:0.8"
model:
  _name: simulslt_small
  attention: gloss
  segments: static
  segment_ms: 200
  fusion: none
  change_head: true
criterion:
  _name: prefix_distillation
