"""From a request to the recipe that fairseq's trainer runs."""

import torch
from omegaconf import DictConfig

from slt_fairseq.checkpoint.locating import find_checkpoint
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.errors import InputError
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.recipes import compose, packaged_recipe
from slt_fairseq.training import rules
from slt_fairseq.training.profile import Profile
from slt_fairseq.training.request import Request
from slt_fairseq.training.rules import fine_tuning
from slt_fairseq.training.rules.choice import Choice
from slt_fairseq.training.settings import apply_changes, apply_choices

_FOLLOWED_BY_PROGRESS = {"common.log_format": "json", "common.log_interval": 20}


def plan(
    folder: PreparedFolder, request: Request, device: torch.device
) -> tuple[DictConfig, list[Choice]]:
    """The settings, short of places and of what follows from the number of updates, and why."""
    if request.recipe is None:
        settings = compose(rules.FOUNDATION)
        profile = Profile.of(folder, has_gpu=device.type == "cuda")
        choices = list(rules.choose(profile, request.live))
    else:
        settings = packaged_recipe(request.recipe)
        choices = [Choice(f"The recipe is {request.recipe}, as you asked.")]
    if request.start is not None:
        live = request.live or "waitk" in settings.task
        choices.extend(fine_tuning.choices(Checkpoint(find_checkpoint(request.start)), live))
    apply_choices(settings, choices)
    apply_changes(settings, _FOLLOWED_BY_PROGRESS)
    apply_changes(settings, request.changes)
    return settings, choices


def set_device(settings: DictConfig, device: torch.device) -> None:
    """One device, unless the user asks for more: fairseq would grow the batch with each GPU."""
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"fairseq trains on cpu or cuda, not on {device.type}.")
    settings.common.cpu = device.type == "cpu"
    settings.setdefault("distributed_training", {})
    settings.distributed_training.setdefault("distributed_world_size", 1)
    settings.distributed_training.device_id = device.index or 0
