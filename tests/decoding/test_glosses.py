import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.decoding.glosses import align
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.text.symbols import BLANK
from support import networks
from support.searching import all_sentences, ctc_log_prob

seeds = st.integers(0, 99)


@given(seeds, st.integers(1, 4))
def test_the_ctc_beam_equals_an_exhaustive_search(seed, frames):
    model = networks.translator(seed=seed, ctc_head="auto")
    clips = networks.clips([frames, 6], seed)
    encoding = encode_clips(model.network, clips[:1])
    decode = model.spec.corpus.glosses.decode
    log_probs = {
        " ".join(decode(glosses)): ctc_log_prob(model.network, encoding, glosses[:-1])
        for glosses in all_sentences(words=3, lengths=range(frames + 1))
    }
    possible = [text for text in log_probs if log_probs[text] > -math.inf]
    expected = sorted(possible, key=log_probs.get, reverse=True)[:6]
    result, _ = model.run(clips, glosses=True, beam=100, nbest=6)
    found = result.sentences[0].alternatives
    assert [option.text for option in found] == expected
    scores = [option.score for option in found]
    assert scores == pytest.approx([log_probs[text] for text in expected], abs=1e-4)


def spans_of(path):
    spans = []
    for label, run in itertools.groupby(enumerate(path), lambda item: item[1]):
        steps = [step for step, _ in run]
        if label != BLANK:
            spans.append((steps[0], steps[-1] + 1))
    return spans


@given(seeds, st.lists(st.integers(1, 2), max_size=3), st.integers(5, 6))
def test_times_come_from_the_best_of_all_paths(seed, symbols, steps):
    log_probs = np.random.default_rng(seed).normal(size=(steps, 3))
    paths = [
        path
        for path in itertools.product(range(3), repeat=steps)
        if [path[first] for first, _ in spans_of(path)] == symbols
    ]
    best = max(paths, key=lambda path: log_probs[range(steps), path].sum())
    assert align(log_probs, symbols) == spans_of(best)


@pytest.mark.parametrize(("pooling", "leading"), [("mean", []), ("cls", [BLANK])])
def test_glosses_carry_the_times_of_their_frames(monkeypatch, pooling, leading):
    model = networks.translator(
        text="你好", tokens="char", ctc_head="auto", pool_frames=2, sentence_pooling=pooling
    )
    labels = torch.tensor([*leading, BLANK, 6, 6, BLANK, 6, 4])
    monkeypatch.setattr(model.network.ctc, "forward", lambda states: 20 * torch.eye(7)[labels])
    [clip] = networks.clips([11])
    [result] = model.run([clip], glosses=True)
    times = [(gloss.text, gloss.start_ms, gloss.end_ms) for gloss in result.words]
    assert times == [("C", 200, 600), ("C", 800, 1000), ("A", 1000, 1100)]
    assert result.text == model.join(result.words) == "C C A"
    assert model.stream(glosses=True).replay(clip) == result.words


@pytest.mark.parametrize("settings", [{"waitk": 1}, {"lenpen": 1}, {"ctc_weight": 0.5}])
def test_settings_that_glosses_would_ignore_are_refused(settings):
    with pytest.raises(InputError, match="--glosses"):
        networks.translator(True).run([], glosses=True, **settings)
