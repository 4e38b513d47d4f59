"""Making fairseq's --amp and --fp16 do what they say."""

import logging
from typing import Any

import torch

logger = logging.getLogger(__name__)

_FIRST_SCALE = 128  # fairseq's default for both of its options
_SCALE_WINDOW = 2000  # torch's default


def install_scaler(optimizer: Any, device: torch.device, common: Any) -> None:
    """fairseq's own scaler for --amp does nothing on a CPU, and misreads its options."""
    is_given = common.amp_init_scale != _FIRST_SCALE
    optimizer._grad_scaler = torch.amp.GradScaler(
        device.type,
        init_scale=common.amp_init_scale if is_given else common.fp16_init_scale,
        growth_interval=common.amp_scale_window or _SCALE_WINDOW,
    )


def step_scaled(optimizer: Any) -> None:
    """The scaler must step the very optimiser that it has unscaled, or it unscales again."""
    optimizer.scaler.step(optimizer.optimizer)
    optimizer.scaler.update()


def drop_overflow(optimizer: Any, model: torch.nn.Module) -> None:
    """For --fp16 on a CPU. fairseq can go on after an overflow only on a GPU."""
    gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
    if all(gradient.isfinite().all() for gradient in gradients):
        return
    if optimizer.scaler.loss_scale <= optimizer.scaler.min_loss_scale:
        return  # fairseq reports that the training has diverged
    optimizer.scaler.loss_scale /= 2
    logger.info(f"the gradient overflowed; the loss scale is now {optimizer.scaler.loss_scale}")
    for gradient in gradients:
        gradient.zero_()
