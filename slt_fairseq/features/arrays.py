"""One clip's file of ready-made features."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import MAX_BYTES, require_small_enough

FEATURE_ENDINGS = (".npy", ".npz", ".pt", ".pth")


def read_features(path: Path) -> np.ndarray:
    """The file's array, unchecked. A .npy file is only mapped, so a span of a long recording costs little."""
    ending = path.suffix.lower()
    try:
        if ending == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        _require_small_archive(path)
        return _read_npz(path) if ending == ".npz" else _read_tensors(path)
    except InputError:
        raise
    except pickle.UnpicklingError:
        raise InputError(
            "the file holds more than tensors, so opening it could run code."
        ) from None
    except (
        ValueError,
        EOFError,
        RuntimeError,
        KeyError,
        IndexError,
        zipfile.BadZipFile,
        SyntaxError,
    ):
        raise InputError(f"this is not a whole {ending} file of numbers.") from None


def _require_small_archive(path: Path) -> None:
    require_small_enough(path)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"the file unpacks to more than the limit of {MAX_BYTES // 2**30} GiB."
                )


def _read_npz(path: Path) -> np.ndarray:
    archive: Any = np.lib.npyio.NpzFile  # NumPy 1 types it as taking text files
    with archive(path, allow_pickle=False) as arrays:
        if len(arrays) != 1 and "features" not in arrays:
            raise InputError(
                f"the file holds {', '.join(arrays) or 'nothing'}. Keep one array, or call one 'features'."
            )
        return np.asarray(arrays["features" if "features" in arrays else arrays.files[0]])


def _read_tensors(path: Path) -> np.ndarray:
    import torch

    content = torch.load(path, map_location="cpu", weights_only=True)
    if isinstance(content, list | tuple) and all(
        isinstance(part, torch.Tensor) for part in content
    ):
        # TSPNet's form: one tensor a window
        if any(
            part.numel() != max(part.shape, default=1) or part.numel() != content[0].numel()
            for part in content
        ):
            raise InputError("the list's tensors must each be one frame, all of one width.")
        content = torch.stack([part.flatten() for part in content]) if content else torch.empty(0)
    if not isinstance(content, torch.Tensor):
        raise InputError(
            f"the file holds a {type(content).__name__}, not a tensor or a list of tensors."
        )
    return content.detach().float().numpy()
