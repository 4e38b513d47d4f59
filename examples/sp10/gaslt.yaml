# GASLT's published recipe: ten sign languages into English, in one model.
common:
  user_dir: slt_fairseq
  log_format: simple
  log_interval: 100
task:
  _name: sign_to_text
  data: ???
model:
  _name: gaslt
criterion:
  _name: label_smoothed_kt
  kt_weight: 10 # the authors' setting; the paper's equation has 1
  label_smoothing: 0.4
dataset:
  batch_size: 32
  batch_size_valid: 128
  num_workers: 0
  data_buffer_size: 0
  validate_interval: 1000000 # by updates, not epochs
  validate_interval_updates: 100
optimizer:
  _name: adam_l2
  adam_betas: [0.9, 0.998]
  adam_eps: 1.0e-8
  weight_decay: 0.001
lr_scheduler:
  _name: validation_plateau
  lr_shrink: 0.5
  lr_patience: 9
optimization:
  lr: [0.0005]
  stop_min_lr: 1.0e-7
checkpoint:
  best_checkpoint_metric: bleu4
  save_interval: 1000000
  save_interval_updates: 100
  keep_interval_updates: 1
generation:
  beam: 5
  lenpen: 1.0 # `slt tune` chooses both on dev, as the paper does
hydra: # keep relative paths as typed, and put the log beside the checkpoints
  job: {chdir: false}
  run: {dir: "${checkpoint.save_dir}"}
