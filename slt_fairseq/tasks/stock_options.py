"""Every option of fairseq's own commands: where it works, or what to do in its place."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Some of these hold trivially: no clip is ever dropped for its size, for example.
_EVERYWHERE = _names(
    """
    user_dir seed no_seed_provided cpu fp16 no_progress_bar log_interval log_format reset_logging
    num_workers data_buffer_size max_tokens batch_size max_tokens_valid batch_size_valid
    skip_invalid_size_inputs_valid_test required_batch_size_multiple update_epoch_batch_itr
    distributed_world_size distributed_num_procs nprocs_per_node checkpoint_suffix
    """
)
_SEVERAL_PROCESSES = _names(
    """
    distributed_rank distributed_backend distributed_init_method distributed_port device_id
    distributed_no_spawn all_gather_list_size
    """
)
_TRAINING = _names(
    """
    log_file aim_repo aim_run_hash tensorboard_logdir wandb_project azureml_logging profile
    suppress_crashes empty_cache_freq debug_param_names

    fp16_no_flatten_grads fp16_init_scale fp16_scale_window fp16_scale_tolerance min_loss_scale
    threshold_loss_scale on_cpu_convert_precision amp amp_batch_retries amp_init_scale
    amp_scale_window

    ddp_backend ddp_comm_hook bucket_cap_mb fix_batches_to_gpus find_unused_parameters
    gradient_as_bucket_view fast_stat_sync heartbeat_timeout broadcast_buffers

    train_subset valid_subset ignore_unused_valid_subsets validate_interval
    validate_interval_updates validate_after_updates fixed_validation_seed disable_validation
    max_valid_steps curriculum grouped_shuffling update_ordered_indices_seed

    max_epoch max_update stop_time_hours clip_norm sentence_avg update_freq lr stop_min_lr
    skip_remainder_batch

    save_dir restore_file continue_once finetune_from_model reset_dataloader reset_lr_scheduler
    reset_meters reset_optimizer optimizer_overrides save_interval save_interval_updates
    keep_interval_updates keep_interval_updates_pattern keep_last_epochs keep_best_checkpoints
    no_save no_epoch_checkpoints no_last_checkpoints no_save_optimizer_state
    best_checkpoint_metric maximize_best_checkpoint_metric patience
    load_checkpoint_on_all_dp_ranks

    beam lenpen
    """
)
_GENERATING = _names(
    "path quiet results_path gen_subset beam nbest lenpen unnormalized min_len max_len_b"
)
_VALIDATING = _names("path valid_subset")

WORKING = {
    "train": _EVERYWHERE | _SEVERAL_PROCESSES | _TRAINING,
    "generate": _EVERYWHERE | _GENERATING,
    "validate": _EVERYWHERE | _SEVERAL_PROCESSES | _VALIDATING,
}

_WAYS = {
    "bf16 memory_efficient_bf16": "Use --precision bfloat16 (task.precision under hydra).",
    "tpu": "Train on CPUs or GPUs.",
    "memory_efficient_fp16": "Use --fp16 or --amp.",
    "quantization_config_path": "Train as usual, and translate with --precision int8.",
    "use_plasma_view plasma_path dataset_impl": "A prepared folder is read from the disk as it is.",
    """
    model_parallel_size checkpoint_shard_count zero_sharding no_reshard_after_forward
    fp32_reduce_scatter cpu_offload use_sharded_state not_fsdp_flatten_parameters
    pipeline_model_parallel pipeline_balance pipeline_devices pipeline_chunks
    pipeline_encoder_balance pipeline_encoder_devices pipeline_decoder_balance
    pipeline_decoder_devices pipeline_checkpoint
    """: "These models fit on one device; use --distributed-world-size to train on several.",
    """
    slowmo_momentum slowmo_base_algorithm localsgd_frequency use_bmuf block_lr block_momentum
    global_sync_iter warmup_iterations use_nbm average_sync
    """: "Use --update-freq to exchange gradients less often.",
    """
    store_ema ema_decay ema_start_update ema_seed_model ema_update_freq ema_fp32
    """: "Keep several checkpoints with --keep-interval-updates, and run `slt average`.",
    "write_checkpoints_asynchronously": "It would skip the best checkpoint. Leave it out.",
    "required_seq_len_multiple": "Clips lie end to end, with no padding. Leave it out.",
    "combine_valid_subsets": "List the splits in --valid-subset.",
    "num_shards shard_id": "To divide the work, give each `slt translate` some of the files.",
    "model_overrides": "A checkpoint's model is fixed. Give search settings as flags.",
    "post_process sacrebleu": "The text is joined already, and `slt score` gives sacreBLEU.",
    "print_alignment": "`slt analyze` draws attention maps.",
    """
    beam_mt max_len_a max_len_a_mt max_len_b_mt match_source_len no_early_stop no_beamable_mm
    lenpen_mt unkpen replace_unk score_reference prefix_size no_repeat_ngram_size sampling
    sampling_topk sampling_topp constraints temperature diverse_beam_groups diverse_beam_strength
    diversity_rate print_step lm_path lm_weight iter_decode_eos_penalty iter_decode_max_iter
    iter_decode_force_max_iter iter_decode_with_beam iter_decode_with_external_reranker
    retain_iter_history retain_dropout retain_dropout_modules decoding_format eos_token
    """: "Its search takes --beam, --nbest, --lenpen, --unnormalized, --min-len and --max-len-b.",
    """
    buffer_size input output_word_probs output_word_stats context_window softmax_batch
    """: "Translate files with `slt translate CKPT FILE`.",
}
REFUSED = {name: way for names, way in _WAYS.items() for name in names.split()}

_OWN_TOKENS = "The prepared folder has its own tokeniser: see `slt prepare --tokens`."
_OWN_OPTIMIZER = "Use --optimizer adam_l2."
_OWN_SCORES = "Leave it out for BLEU, ROUGE-L and the word error rate, or run `slt score`."
_PLAIN_DDP = "Use --ddp-backend pytorch_ddp or legacy_ddp."

# By option and value. None stands for any value.
REFUSED_CHOICES: dict[tuple[str, str | None], str] = {
    ("bpe", None): _OWN_TOKENS,
    ("tokenizer", None): _OWN_TOKENS,
    ("optimizer", "composite"): _OWN_OPTIMIZER,
    ("optimizer", "cpu_adam"): _OWN_OPTIMIZER,
    ("lr_scheduler", "pass_through"): "Use --lr-scheduler fixed.",
    ("ddp_backend", "fully_sharded"): _PLAIN_DDP,
    ("ddp_backend", "slowmo"): _PLAIN_DDP,
}

# What works only with a library that fairseq does not install: its module, and the other way.
NEED_LIBRARIES: dict[tuple[str, str | None], tuple[str, str]] = {
    ("tensorboard_logdir", None): ("tensorboard", "Or leave it out."),
    ("wandb_project", None): ("wandb", "Or use --tensorboard-logdir."),
    ("aim_repo", None): ("aim", "Or use --tensorboard-logdir."),
    ("azureml_logging", None): ("azureml", "Or use --tensorboard-logdir."),
    ("optimizer", "lamb"): ("apex", _OWN_OPTIMIZER),
    ("scoring", "wer"): ("editdistance", _OWN_SCORES),
    ("scoring", "meteor"): ("nltk", _OWN_SCORES),
    ("scoring", "bert_score"): ("bert_score", _OWN_SCORES),
}

AT_LEAST = {
    **dict.fromkeys(_names("log_interval validate_interval save_interval"), 1),
    **dict.fromkeys(_names("batch_size batch_size_valid max_tokens max_tokens_valid"), 1),
    **dict.fromkeys(_names("distributed_world_size fp16_init_scale amp_init_scale"), 1),
    **dict.fromkeys(_names("seed num_workers max_epoch max_update clip_norm max_valid_steps"), 0),
}
