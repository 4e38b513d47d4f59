# Learns a handful of clips by heart. This proves the path from file to text, and says nothing about quality.
common:
  user_dir: slt_fairseq
  log_format: simple
  log_interval: 100
task:
  _name: sign_to_text
  data: ???
model:
  _name: gaslt_small
  embed_dim: 96
  ffn_dim: 256
  dropout: 0.0
  embed_dropout: 0.0
  standardize: true
criterion:
  _name: label_smoothed_kt
  label_smoothing: 0.0
  kt_weight: 0
dataset:
  batch_size: 32
  batch_size_valid: 128
  num_workers: 0
  data_buffer_size: 0
  validate_interval: 1000000 # by updates, not epochs
  validate_interval_updates: 300
optimizer:
  _name: adam_l2
  adam_betas: [0.9, 0.98]
  weight_decay: 0.1
  decoupled: true
lr_scheduler:
  _name: polynomial_decay
  warmup_updates: 30
  total_num_update: ${optimization.max_update}
optimization:
  lr: [0.003]
  max_update: 300
checkpoint:
  best_checkpoint_metric: bleu4
  save_interval: 1000000
  save_interval_updates: 300
  keep_interval_updates: 1
generation:
  beam: 5
  lenpen: 1.0
hydra: # keep relative paths as typed, and put the log beside the checkpoints
  job: {chdir: false}
  run: {dir: "${checkpoint.save_dir}"}
