import numpy as np
import pytest

from slt_fairseq.metrics.analyses import (
    average_similarity_difference,
    cumulative_attention_diagonality,
)


def test_cad_by_hand():
    assert cumulative_attention_diagonality(np.eye(5)) == 1
    assert cumulative_attention_diagonality(np.ones((1, 1))) == 1
    assert cumulative_attention_diagonality(np.eye(2)[::-1]) == 0
    uniform = np.full((3, 3), 1 / 3)
    assert cumulative_attention_diagonality(uniform) == pytest.approx(1 - (8 / 3) / 6)


def test_asd_by_hand():
    clips = np.array([[1.0, 0], [0, 2], [-3, 0]])
    sentences = np.array([[1.0], [1], [2]])
    assert average_similarity_difference(clips, sentences) == pytest.approx((1 + 2 + 1) / 3)
