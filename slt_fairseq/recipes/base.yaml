# @package _global_
# What every recipe needs: the plugin, the task, and validation by updates instead of epochs.
common:
  user_dir: slt_fairseq
  log_format: simple
task:
  _name: sign_to_text
  data: ???
dataset:
  batch_size: 32
  batch_size_valid: 128
  num_workers: 0
  data_buffer_size: 0
  validate_interval: 1000000
checkpoint:
  best_checkpoint_metric: bleu4
  save_interval: 1000000
  save_interval_updates: ${dataset.validate_interval_updates}
  keep_interval_updates: 5 # for `slt average`
hydra: # keep relative paths as typed, and put the log beside the checkpoints
  job: {chdir: false}
  run: {dir: "${checkpoint.save_dir}"}
