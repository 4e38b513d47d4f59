# @package _global_
# What the code of both papers takes over from SignJoey, and their text does not mention.
task:
  bucket_batches: 100
model:
  embed_activation: softsign
  xavier_apart: true
