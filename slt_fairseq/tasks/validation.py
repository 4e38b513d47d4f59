"""Scoring translations at validation, and making sure that the best model is saved."""

import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from fairseq.logging import metrics

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.data.batch import Batch
from slt_fairseq.decoding.offline import search_clips
from slt_fairseq.inference.plan import Plan, Settings
from slt_fairseq.metrics import quality
from slt_fairseq.nn.network import Network
from slt_fairseq.tasks.hydra_settings import leaves_metric_unset

logger = logging.getLogger(__name__)

LOGGED = ("bleu4", "rouge_l", "wer")
KEPT_FOR_AVERAGING = 5
_PREFIX = "_tally_"  # fairseq does not print meters whose names start with an underscore


def lag_of(spec: ModelSpec, lags: list[int]) -> int | None:
    """The middle one of the lags trained on."""
    if lags:
        return sorted(lags)[(len(lags) - 1) // 2]
    return 1 if spec.simultaneous else None


def share_buffers(model: torch.nn.Module) -> None:
    """Have every rank validate the batch-norm statistics that get saved."""
    if torch.distributed.is_initialized():
        for buffer in model.buffers():
            torch.distributed.broadcast(buffer, 0)


@torch.inference_mode()
def translate_and_count(
    network: Network, spec: ModelSpec, sample: dict[str, Any], beam: int, under_waitk: bool
) -> dict[str, float]:
    """One batch's counts, which add up over batches and ranks to the scores of the whole split."""
    batch = Batch.of(sample)
    encoding = network.encode(batch.frames, batch.layout, batch.waitk)
    if not under_waitk:
        encoding = replace(encoding, waitk=None)
    search = Plan.of([network], [spec], Settings(beam=beam)).search
    found = [hypotheses[0].tokens for hypotheses in search_clips(network, encoding, search)]
    if search.glosses:
        counts = _count_glosses(found, batch.glosses.sequences())
    else:
        texts = [spec.corpus.tokenizer.decode(tokens) for tokens in found]
        counts = quality.tally(texts, sample["references"], sample["unit"])
    return {_PREFIX + name: value for name, value in counts.items()}


def _count_glosses(found: list[list[int]], references: list[list[int]]) -> dict[str, float]:
    """Numbers stand for the glosses, so unknown ones count. A clip without any counts nothing."""
    hypotheses = [tokens[:-1] if known else [] for tokens, known in zip(found, references)]
    return quality.tally(_as_lines(hypotheses), _as_lines(references), "word")


def _as_lines(sequences: list[list[int]]) -> list[str]:
    return [" ".join(map(str, sequence)) for sequence in sequences]


def log_scores(totals: Mapping[str, Any]) -> None:
    counts = {key: value for key, value in totals.items() if key.startswith(_PREFIX)}
    if not counts:
        return
    for key, value in counts.items():
        metrics.log_scalar(key, float(value))
    for name in LOGGED:
        metrics.log_derived(name, partial(_score, name))


def _score(name: str, meters: Mapping[str, Any]) -> float:
    counts = {
        key.removeprefix(_PREFIX): meter.sum
        for key, meter in meters.items()
        if key.startswith(_PREFIX)
    }
    return round(quality.from_tally(counts)[name], 3)


def keep_the_best(run: Any, restored: Checkpoint | None, translates: bool = True) -> None:
    """Settle the metric and its direction, and save at each validation."""
    saving = run.checkpoint
    if saving.best_checkpoint_metric == "loss" and leaves_metric_unset():
        saving.best_checkpoint_metric = "bleu4"
        if restored is not None and not saving.reset_optimizer:
            earlier = restored.state["cfg"]["checkpoint"]
            saving.best_checkpoint_metric = earlier["best_checkpoint_metric"]
    if saving.best_checkpoint_metric == "bleu":
        saving.best_checkpoint_metric = "bleu4"
    if not translates and saving.best_checkpoint_metric == "bleu4":
        logger.info("this model writes glosses, so their error rate chooses its best checkpoint")
        saving.best_checkpoint_metric = "wer"
    metric = saving.best_checkpoint_metric
    if metric in LOGGED or metric.endswith(("loss", "wer")):
        saving.maximize_best_checkpoint_metric = metric in ("bleu4", "rouge_l")
    if hasattr(run.lr_scheduler, "maximize_best_checkpoint_metric"):  # it has a copy of its own
        run.lr_scheduler.maximize_best_checkpoint_metric = saving.maximize_best_checkpoint_metric
    if not run.dataset.disable_validation:
        _save_at_each_validation(saving, run.dataset)


def _save_at_each_validation(saving: Any, dataset: Any) -> None:
    """fairseq compares only the models that it saves."""
    saving.save_interval = math.gcd(saving.save_interval, dataset.validate_interval)
    every = dataset.validate_interval_updates
    saves = saving.save_interval_updates
    if every > 0 and (saves <= 0 or every % saves):
        logger.info(f"saving every {every} updates, so that no validation's model is lost")
        saving.save_interval_updates = every
        if saves <= 0 and saving.keep_interval_updates <= 0:
            saving.keep_interval_updates = KEPT_FOR_AVERAGING
