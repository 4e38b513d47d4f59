"""Choosing where a network runs."""

from typing import TYPE_CHECKING

from slt_fairseq.common.errors import InputError

if TYPE_CHECKING:
    import torch


def choose_device(name: "str | torch.device | None" = None) -> "torch.device":
    """The device of this name, which must be present. `None` is the CPU; "auto" prefers a GPU."""
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name or "cpu")
    except RuntimeError:
        raise InputError(
            f"--device {name} is not the name of a device. Use cpu, cuda, cuda:1, mps or auto."
        ) from None
    if device.type in ("cpu", "meta"):
        return device
    count_devices = getattr(getattr(torch, device.type, None), "device_count", None)
    count = count_devices() if count_devices else 0
    if (device.index or 0) >= count:
        raise InputError(
            f"--device {name} is not there: torch {torch.__version__} finds {count} "
            f"{device.type} devices on this machine. Use --device cpu."
        )
    return device
