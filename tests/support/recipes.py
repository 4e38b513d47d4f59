"""Making any recipe finish in a moment."""

from support.commands import ROOT

SHRUNK = [
    "model.embed_dim=16",
    "model.ffn_dim=16",
    "optimization.max_update=2",
    "dataset.batch_size=4",
    "lr_scheduler.warmup_updates=1",
    f"common.user_dir={ROOT / 'slt_fairseq'}",
]
