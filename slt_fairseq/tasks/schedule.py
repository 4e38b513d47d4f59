"""Refusing a schedule that cannot train."""

import copy
import logging
from typing import Any

import torch
from fairseq import optim
from fairseq.data import FairseqDataset
from fairseq.optim import lr_scheduler

from slt_fairseq.common.errors import InputError, first_line

logger = logging.getLogger(__name__)


def check(run: Any) -> None:
    """For a training that begins at its first update. `run` is the whole configuration."""
    limits = run.optimization
    warmup = getattr(run.lr_scheduler, "warmup_updates", 0) or 0
    if limits.lr[0] <= max(limits.stop_min_lr, 0):
        raise InputError(
            f"--lr {limits.lr[0]:g} must be above 0 and above --stop-min-lr {limits.stop_min_lr:g}."
        )
    first = _first_rate(run)
    if first is not None and first <= limits.stop_min_lr:
        raise InputError(
            f"with --warmup-updates {warmup}, the first rate is {first:g}, which is not above "
            f"--stop-min-lr {limits.stop_min_lr:g}, so training would end before it begins. "
            "Lower --stop-min-lr, or shorten the warm-up."
        )
    total = getattr(run.lr_scheduler, "total_num_update", None)
    if total is not None and total <= warmup and not 0 < limits.max_update <= total:
        raise InputError(
            f"--total-num-update {total:g} ends the schedule within its warm-up of {warmup} "
            "updates. Set it to the length of the training."
        )
    if 0 < limits.max_update < run.dataset.validate_after_updates:
        raise InputError(
            f"--max-update {limits.max_update} comes before --validate-after-updates "
            f"{run.dataset.validate_after_updates}, so there would be no best checkpoint."
        )
    if 0 < limits.max_update < warmup:
        logger.warning(f"--max-update {limits.max_update} ends this training within its warm-up")


def require_an_update(run: Any, dataset: FairseqDataset) -> None:
    if not run.optimization.skip_remainder_batch:
        return
    sizes = (run.dataset.max_tokens, run.dataset.batch_size)
    batches = dataset.batch_by_size(dataset.ordered_indices(), *sizes)
    processes = run.distributed_training.distributed_world_size
    if len(batches) <= processes * max(run.optimization.update_freq):
        raise InputError(
            f"an epoch has {len(batches)} batches, so --skip-remainder-batch leaves no update. "
            "Leave it out, or use smaller batches."
        )


def _first_rate(run: Any) -> float | None:
    """Try the optimiser and the scheduler on a single weight."""
    trial = copy.deepcopy(run)
    try:
        optimizer = optim.build_optimizer(trial.optimizer, [torch.nn.Parameter(torch.zeros(1))])
        scheduler = lr_scheduler.build_lr_scheduler(trial.lr_scheduler, optimizer)
        scheduler.step_update(0)
    except (AssertionError, ArithmeticError, TypeError, ValueError) as error:
        raise InputError(
            f"fairseq cannot build --optimizer {run.optimizer._name} with --lr-scheduler "
            f"{run.lr_scheduler._name} from these settings: {first_line(error)}"
        ) from None
    return optimizer.get_lr()
