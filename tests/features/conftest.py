import numpy as np
import pytest

from slt_fairseq.features.extractors import EXTRACTORS, PictureExtractor


class Quarters(PictureExtractor):
    """The mean brightness of the top-left, top-right, bottom-left and bottom-right quarters."""

    defaults = {"fps": 25, "size": 16}  # noqa: RUF012
    options = {"gain": 1.0}  # noqa: RUF012
    encoded = 0

    def encode(self, windows):
        Quarters.encoded += len(windows)
        pictures = np.array([window[0] for window in windows])
        return self.options["gain"] * pictures.reshape(-1, 2, 8, 2, 8, 3).mean(axis=(2, 4, 5))


@pytest.fixture(autouse=True)
def quarters(monkeypatch):
    """An extension's extractor, which needs no network."""
    monkeypatch.setitem(EXTRACTORS, "quarters", Quarters)
    Quarters.encoded = 0
    return Quarters
