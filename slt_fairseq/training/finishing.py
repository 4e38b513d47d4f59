"""From the trainer's checkpoints to one small file that is ready to use."""

import math
import shutil
from pathlib import Path

from omegaconf import DictConfig

from slt_fairseq.checkpoint.averaging import average_checkpoints
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.files import staged
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.evaluation.tuning import METRICS, tune
from slt_fairseq.sentences.teaching import teach_sentences
from slt_fairseq.sentences.training import UPDATES
from slt_fairseq.training.progress import Report

_SENTENCE_DEVIATION = 25  # about how far one sentence's BLEU or error rate lies from the mean


def finish(
    config: DictConfig, folder: PreparedFolder, model: Path, is_brief: bool, report: Report
) -> None:
    """Choose the weights, tune the search, teach the sentence finder, and write `model`.

    With `is_brief` the user has set the length, and the finder gets no more updates than the model.
    """
    save_dir = Path(config.checkpoint.save_dir)
    chosen = _chosen_checkpoint(config, len(folder.split("dev")))
    reads_glosses = folder.description.features.glosses is not None
    earlier = _second_half_before(chosen) if reads_glosses else []
    draft = save_dir / "finishing.pt"
    if earlier:
        averaged = average_checkpoints([chosen.path, *earlier], draft, overwrite=True)
        report(f"The model has the mean weights of {len(averaged)} late checkpoints.")
        chosen = Checkpoint(draft)
    else:
        report(f"The model has the weights of update {chosen.updates:,}.")
    chosen.save_weights(draft, chosen.spec)

    if chosen.spec.translates:
        report("Tuning the search on dev.")
        metric = config.checkpoint.best_checkpoint_metric
        if metric not in METRICS:  # such as the loss, which no search changes
            metric = None
        tuning = tune(draft, folder.path, device=_device_of(config), metric=metric)
        report(f"The model's own search is {tuning.line()}.")
    if not reads_glosses:
        report("Teaching the model where sentences end in uncut recordings.")
        updates = min(UPDATES, max(chosen.updates, 10)) if is_brief else UPDATES
        teach_sentences(draft, folder.path, updates=updates, seed=config.common.seed)
    with staged(model) as final:
        shutil.move(draft, final)


def _second_half_before(chosen: Checkpoint) -> list[Path]:
    """The kept checkpoints from the second half of the training that led to `chosen`."""
    kept = sorted(chosen.path.parent.glob("checkpoint_*_*.pt"))
    half = chosen.updates / 2
    return [path for path in kept if half < Checkpoint(path).updates < chosen.updates]


def _device_of(config: DictConfig) -> str:
    return "cpu" if config.common.cpu else f"cuda:{config.distributed_training.device_id}"


def _chosen_checkpoint(config: DictConfig, dev_clips: int) -> Checkpoint:
    """The last of a schedule that falls to zero, unless an earlier one is better beyond chance."""
    save_dir = Path(config.checkpoint.save_dir)
    last = Checkpoint(save_dir / "checkpoint_last.pt")
    best = save_dir / "checkpoint_best.pt"
    if not best.exists():
        return last
    if config.lr_scheduler._name != "polynomial_decay":
        return Checkpoint(best)
    scores = last.state["extra_state"]
    standard_error = _SENTENCE_DEVIATION / math.sqrt(dev_clips)
    if abs(scores["best"] - scores["val_loss"]) > 2 * standard_error:
        return Checkpoint(best)
    return last
