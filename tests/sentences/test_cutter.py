"""The cutter's decisions, given a finder that says what the test tells it to."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq.common.keypoints import wholebody
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.sentences.cutter import SentenceCutter
from slt_fairseq.sentences.finder import WINDOW, Judgement, SentenceFinder
from slt_fairseq.sentences.judging import Judge
from slt_fairseq.sentences.recordings import REST
from slt_fairseq.sentences.training import targets

LOOKAHEAD = 5


class Scripted(SentenceFinder):
    """Says the next row of its probabilities at each step."""

    def __init__(self, signing, ends, frame_ms=100):
        super().__init__(NetworkConfig(), Sizes(1, frame_ms, tokens=5))
        self.rows = zip(signing.logit(), ends.log())

    def forward(self, steps):
        signing, ends = next(self.rows)
        return Judgement(signing[None], ends[None])


def truth(sentences):
    """What a finder that is never wrong would say."""
    padded = np.array([REST] * (WINDOW - 1) + sentences)
    signing, ends = targets(padded, LOOKAHEAD)
    return signing, torch.eye(LOOKAHEAD + 2)[ends]


def cut(finder, frames, longest=1000, lead_in=False, is_complete=lambda: False):
    """Returns each sentence's frame numbers, and how many frames late each frame was passed on."""
    cutter = SentenceCutter(finder, longest, lead_in)
    sentences = [[]]
    delays = {}
    for now in range(frames + 1):
        if now < frames:
            [events] = cutter.push(torch.zeros(1, 1), is_complete)
        else:
            events = cutter.finish()
        for event in events:
            if event is None:
                sentences.append([])
            else:
                sentences[-1].append(event[0])
                delays[event[0]] = now - event[0]
    assert sentences.pop() == []
    return sentences, delays


def test_targets_give_each_steps_label_and_the_last_end_by_age():
    sentences = np.array([0] * WINDOW + [1, 1, REST, REST, REST, 2])
    signing, ends = targets(sentences, lookahead=2)
    assert ends.tolist() == [3, 0, 1, 0, 1, 2, 3]
    assert signing[3].tolist() == [0, 1, 1]
    assert signing[6].tolist() == [1, 0, 0]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(7, 30)), min_size=1, max_size=5))
def test_a_finder_that_is_right_gives_the_sentences_and_delays_only_their_openings(spans):
    labels = []
    expected = []
    for number, (pause, length) in enumerate(spans):
        labels += [REST] * pause
        expected.append(list(range(len(labels), len(labels) + length)))
        labels += [number] * length
    sentences, delays = cut(Scripted(*truth(labels)), len(labels))
    assert sentences == expected
    for frames in sentences:
        assert delays[frames[0]] == LOOKAHEAD + 1
        assert all(delays[frame] == 0 for frame in frames[LOOKAHEAD + 1 :])


def doubt_before_step_20(final, **options):
    """An end seems 30% likely there, until the last two judgements say `final`."""
    signing, ends = truth([0] * 40)
    for age in range(LOOKAHEAD + 1):
        chance = final if age >= LOOKAHEAD - 1 else 0.3
        ends[20 + age, age] = chance
        ends[20 + age, -1] = 1 - chance
    return cut(Scripted(signing, ends), 40, **options)


def test_frames_after_a_suspected_end_wait_and_go_to_the_right_sentence():
    sentences, _ = doubt_before_step_20(final=0.8)
    assert sentences == [list(range(20)), list(range(20, 40))]
    sentences, delays = doubt_before_step_20(final=0.3)
    assert sentences == [list(range(40))]
    assert [delays[19], delays[20], delays[26]] == [0, LOOKAHEAD, 0]


def test_a_doubtful_end_is_taken_at_once_if_the_model_has_finished_its_sentence():
    sentences, _ = doubt_before_step_20(final=0.3, is_complete=lambda: True)
    assert sentences == [list(range(20)), list(range(20, 40))]


@pytest.mark.parametrize(("lead_in", "first"), [(True, 10), (False, 18)])
def test_a_first_sign_that_looks_like_rest_is_kept_only_with_a_lead_in(lead_in, first):
    signing, ends = truth([REST] * 10 + [0] * 30)
    steps = torch.arange(40)[:, None] - torch.arange(LOOKAHEAD + 1)
    signing[(steps >= 10) & (steps < 18)] = 0.1
    sentences, _ = cut(Scripted(signing, ends), 40, lead_in=lead_in)
    assert sentences == [list(range(first, 40))]


@pytest.mark.parametrize(("steps", "expected"), [(8, []), (30, [list(range(10, 40))])])
def test_doubtful_signing_is_a_sentence_only_if_it_lasts(steps, expected):
    labels = [REST] * 10 + [0] * steps + [REST] * 10
    signing, ends = truth(labels)
    sentences, _ = cut(Scripted(0.7 * signing, ends), len(labels))
    assert sentences == expected


def test_signing_that_never_pauses_is_cut_and_loses_no_frame():
    sentences, _ = cut(Scripted(*truth([0] * 110)), 110, longest=30)
    assert [len(frames) for frames in sentences] == [30, 30, 30, 20]
    assert np.concatenate(sentences).tolist() == list(range(110))


def test_the_end_of_the_recording_keeps_a_short_last_sentence_and_a_part_of_a_step():
    labels = [REST] * 8 + [0] * 4
    sentences, _ = cut(Scripted(*truth(labels), frame_ms=50), 25)
    assert sentences == [list(range(16, 25))]


@pytest.mark.parametrize("points", [None, wholebody()])
@given(st.lists(st.integers(1, 99), max_size=8, unique=True))
def test_any_chunks_are_judged_as_training_judges_a_recording(points, cuts):
    torch.manual_seed(0)
    sizes = Sizes(wholebody().width, 33.3, tokens=5, points=points)
    finder = SentenceFinder(NetworkConfig(), sizes).eval().requires_grad_(False)
    frames = torch.randn(100, sizes.feature_width)
    if points:
        frames[40:50] = torch.nan
    steps = finder.as_steps(finder.measures(finder.measures.select(frames))[:99])
    whole = finder(torch.cat([steps[:1].expand(WINDOW - 1, -1), steps]))

    judge = Judge(finder)
    chunks = frames.tensor_split(sorted(cuts))
    signing, ends = zip(*(chances for chunk in chunks for chances in judge.read(chunk)))
    np.testing.assert_allclose(signing, whole.signing.sigmoid(), atol=1e-5, equal_nan=False)
    np.testing.assert_allclose(ends, whole.ends.softmax(1)[:, :-1], atol=1e-5, equal_nan=False)
