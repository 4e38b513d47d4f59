# @package _global_
# For a few hundred to a few thousand clips: a narrow network whose decoder is kept weak, so that
# it reads the signs instead of learning the list of sentences.
model:
  embed_dim: 96
  ffn_dim: 256
  decoder_layers: 1
  dropout: 0.15
  token_dropout: 0.3
optimization:
  lr: [0.003]
