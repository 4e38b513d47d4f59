# A model for the adaptive policy on RWTH-BOSTON-104.
common:
  user_dir: slt_fairseq
  log_format: simple
  log_interval: 500
task:
  _name: sign_to_text
  data: ???
  time_stretch: 0.25
  valid_beam: 5
model:
  _name: simulslt_small
  change_head: true
  embed_dim: 96
  ffn_dim: 256
  dropout: 0.2
  inner_dropout: 0.0
  token_dropout: 0.3
  origin_columns: "4,5" # the nose
  pool_frames: 3
  velocities: true
  standardize: true
  feature_noise: 0.15
  clip_noise: 0.15
criterion:
  _name: prefix_distillation
  label_smoothing: 0.1
  ctc_weight: 4
dataset:
  batch_size: 32
  batch_size_valid: 128
  num_workers: 0
  data_buffer_size: 0
  validate_interval: 1000000 # by updates, not epochs
  validate_interval_updates: 1750 # dev is too small to choose by
optimizer:
  _name: adam_l2
  adam_betas: [0.9, 0.98]
  weight_decay: 0.1
  decoupled: true
lr_scheduler:
  _name: polynomial_decay
  warmup_updates: 200
  total_num_update: ${optimization.max_update}
optimization:
  lr: [0.003]
  max_update: 1750 # as long as simulslt.yaml takes
checkpoint:
  best_checkpoint_metric: wer
  save_interval: 1000000
  save_interval_updates: 1750 # dev is too small to choose by
  keep_interval_updates: 1
generation:
  beam: 5
  lenpen: 1.0
hydra: # keep relative paths as typed, and put the log beside the checkpoints
  job: {chdir: false}
  run: {dir: "${checkpoint.save_dir}"}
