import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError

HEADER = "id|features|start|end|text"


def prepare(lab, train, dev, **options):
    """Each split is a list of spans in seconds. One that is reversed has no text."""
    tables = {}
    for name, spans in {"train": train, "dev": dev}.items():
        rows = []
        for number, (start, end) in enumerate(spans):
            text = "hi" if start < end else ""
            rows.append(f"{name}{number}|talk.npy|{min(start, end)}|{max(start, end)}|{text}")
        tables[name] = lab.table(f"{name}.tsv", HEADER, *rows)
    return lab.prepare(**tables, **options)


def layout(split):
    """Each passage's pieces, as the clip and its first and last frame in the recording."""
    return [
        [(piece.clip, *split.piece_frames(piece)[[0, -1], 0]) for piece in passage.pieces]
        for passage in split.passages
    ]


def test_neighbours_and_gaps_are_kept_in_the_order_of_the_recording(lab):
    lab.record("talk", frames=600)
    folder = prepare(lab, [(4, 5), (1, 3), (5, 6), (30, 31)], [(33, 34)])
    assert layout(folder.split("train")) == [
        [(None, 0, 9), (1, 10, 29), (None, 30, 39), (0, 40, 49), (2, 50, 59), (None, 60, 109)],
        [(None, 250, 299), (3, 300, 309), (None, 310, 319)],
    ]
    assert layout(folder.split("dev")) == [[(None, 320, 329), (0, 330, 339), (None, 340, 389)]]
    assert [passage.start for passage in folder.split("train").passages] == [0, 250]
    assert json.loads((lab.out / "config.json").read_text())["format_version"] == 1


def test_a_row_that_was_skipped_is_no_gap(lab):
    lab.record("talk")
    folder = prepare(lab, [(0, 1), (3, 1), (3, 4)], [(4, 10)], skip_bad=True)
    assert layout(folder.split("train")) == [[(0, 0, 9)], [(1, 30, 39)]]


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_a_gap_that_cannot_be_read_breaks_the_passage(lab, value):
    frames = np.arange(100.0).repeat(84).reshape(100, 84)
    frames[15, :2] = value
    np.save(lab.path("talk.npy"), frames)
    folder = prepare(lab, [(0, 1), (2, 3)], [(3, 10)])
    assert layout(folder.split("train")) == [[(0, 0, 9)], [(1, 20, 29)]]
    assert folder.description.features.points is None


SPANS = st.lists(st.tuples(st.integers(0, 50), st.integers(1, 9)), min_size=1, max_size=5)


@given(SPANS, SPANS, st.sampled_from([0, 200]))
def test_no_gap_holds_a_frame_of_any_clip_or_of_another_gap(lab, train, dev, lag_ms):
    lab.record("talk", frames=600)
    train, dev = ([(start, start + length) for start, length in spans] for spans in (train, dev))
    folder = prepare(lab, train, dev, allow_leaks=True, lag_ms=lag_ms)
    labelled = set()
    gaps = []
    for split in map(folder.split, ("train", "dev")):
        placed = []
        for passage in split.passages:
            numbers = [split.piece_frames(piece)[:, 0].tolist() for piece in passage.pieces]
            joined = np.concatenate(numbers)
            np.testing.assert_array_equal(joined, passage.start + np.arange(len(joined)))
            for piece, frames in zip(passage.pieces, numbers):
                if piece.clip is None:
                    gaps += frames
                else:
                    labelled.update(frames)
                    placed.append(piece.clip)
        assert sorted(placed) == list(range(len(split)))
    assert len(set(gaps) - labelled) == len(gaps)


def test_whole_clips_have_no_passages(lab):
    lab.record("a")
    assert lab.split(lab.table("t.tsv", "features|text", "a.npy|hi")).passages == []


def test_a_partial_copy_of_the_gaps_is_refused(lab):
    lab.record("talk")
    folder = prepare(lab, [(1, 2)], [(8, 9)])
    os.truncate(lab.out / "train.gaps.f32", 8)
    with pytest.raises(InputError, match="partial copy"):
        _ = folder.split("train").passages
