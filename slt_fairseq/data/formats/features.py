"""One clip's file of features."""

from pathlib import Path

import numpy as np

from slt_fairseq.errors import InputError


def read_features(path: Path) -> np.ndarray:
    """Map the file's array, unchecked."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (ValueError, EOFError):
        raise InputError(f"{path} is not a whole .npy file of numbers.") from None
