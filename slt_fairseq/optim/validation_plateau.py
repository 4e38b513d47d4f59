"""The papers' schedule: shrink the rate when validations stop improving."""

from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from omegaconf import II

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import option, require_at_least, require_share


@dataclass
class ValidationPlateauConfig(FairseqDataclass):
    lr_shrink: float = option(0.5, "factor on the rate at a plateau")
    lr_patience: int = option(9, "validations without a gain that leave the rate as it is")
    warmup_updates: int = option(0, "updates over which the rate rises from zero")
    lr: list[float] = II("optimization.lr")


@register_lr_scheduler("validation_plateau", dataclass=ValidationPlateauConfig)
class ValidationPlateau(FairseqLRScheduler):
    """Steps at each validation. fairseq's own steps once an epoch, and forgets at a restart."""

    def __init__(self, cfg: ValidationPlateauConfig, optimizer: Any) -> None:
        super().__init__(cfg, optimizer)
        require_share(cfg, "lr_shrink")
        require_at_least(cfg, 0, "lr_patience", "warmup_updates")
        if len(cfg.lr) > 1:
            raise InputError("validation_plateau takes one value of --lr.")
        self.rate = float(cfg.lr[0])
        self.stale = 0  # validations since the last gain or cut
        self.best: float | None = None
        # The task sees validations and the optimiser, but never the scheduler.
        optimizer.plateau = self

    def observe(self, quality: float) -> None:
        """Take one validation's result; higher is better."""
        if self.best is None or quality > self.best:
            self.best = quality
            self.stale = 0
        elif self.stale < self.cfg.lr_patience:
            self.stale += 1
        else:
            self.rate *= self.cfg.lr_shrink
            self.stale = 0
            self.step_update(self.updates)

    def step(self, epoch: int, val_loss: float | None = None) -> None:
        """The end of an epoch means nothing here."""

    def step_update(self, num_updates: int) -> float:
        self.updates = num_updates
        rate = self.rate * min(1.0, (num_updates + 1) / max(self.cfg.warmup_updates, 1))
        self.optimizer.set_lr(rate)
        return rate

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "stale": self.stale, "rate": self.rate}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict["best"]
        self.stale = state_dict["stale"]
        self.rate = state_dict["rate"]
