"""Fitting a run to the machine."""

import ctypes
import platform
from typing import Any

import torch


def has_native_bfloat16(device: torch.device) -> bool:
    """Without it, bfloat16 is ten times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )


def training_autocast(
    device: torch.device, precision: str, run_in_half: bool, amp: bool
) -> torch.autocast:
    """fairseq's --fp16 and --amp take precedence."""
    if amp:
        return torch.autocast(device.type, torch.float16)
    wanted = precision == "bfloat16" or (precision == "auto" and has_native_bfloat16(device))
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and not run_in_half)


def keep_freed_memory() -> None:
    """Stop glibc from giving back each step's memory, only to fault it in again at the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold = -1
        mmap_threshold = -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**30)
        libc.mallopt(mmap_threshold, 2**25)


def choose_gradient_exchange(distributed: Any, device: torch.device) -> None:
    """Make fairseq's default way of training in several processes work for every model."""
    if distributed.distributed_world_size == 1:
        return
    if device.type == "cpu":
        distributed.ddp_backend = "legacy_ddp"  # fairseq sets up the other for GPUs alone
    # Which heads get a gradient depends on the losses' weights, and on each batch's glosses.
    distributed.find_unused_parameters = True
