# Simultaneous translation without glosses: gloss attention, knowledge transfer and the adaptive policy.
common:
  user_dir: slt_fairseq
  log_format: simple
  log_interval: 200
task:
  _name: sign_to_text
  data: ???
model:
  _name: simul_gaslt_small
  window: 12
  dropout: 0.2
  inner_dropout: 0.0
  token_dropout: 0.1
criterion:
  _name: prefix_distillation
  kt_weight: 10
  label_smoothing: 0.1
dataset:
  batch_size: 32
  batch_size_valid: 128
  num_workers: 0
  data_buffer_size: 0
  validate_interval: 1000000 # by updates, not epochs
  validate_interval_updates: 1000
optimizer:
  _name: adam_l2
  adam_betas: [0.9, 0.98]
  weight_decay: 0.1
  decoupled: true
lr_scheduler:
  _name: polynomial_decay
  warmup_updates: 400
  total_num_update: ${optimization.max_update}
optimization:
  lr: [0.002]
  max_update: 4000
checkpoint:
  best_checkpoint_metric: bleu4
  save_interval: 1000000
  save_interval_updates: 1000
  keep_interval_updates: 1
generation:
  beam: 5
  lenpen: 2.0
hydra: # keep relative paths as typed, and put the log beside the checkpoints
  job: {chdir: false}
  run: {dir: "${checkpoint.save_dir}"}
