import math
from collections import Counter
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError, Translator
from slt_fairseq.decoding import consensus
from slt_fairseq.decoding.beam import Search
from slt_fairseq.decoding.offline import encode_clips, search_clips
from slt_fairseq.text.symbols import EOS
from support import networks
from support.searching import forced

A, B, C = 4, 5, 6


class Chain:
    """A scorer whose next token depends on the last one alone."""

    def __init__(self, first, **after):
        self.table = torch.zeros(7, 7)
        rows = {0: first, A: after["a"], B: after["b"], C: after["c"]}
        for last, options in rows.items():
            self.table[last, list(options)] = torch.tensor(list(options.values()))

    def log_probs(self, frontier):
        return self.table[frontier.previous[0]].log()


def grams(tokens):
    orders = (1, 2, 3, 4)
    return Counter(tuple(tokens[i : i + n]) for n in orders for i in range(len(tokens) - n + 1))


@given(st.lists(st.tuples(st.lists(st.integers(4, 6), max_size=7), st.integers(1, 5)), min_size=1))
def test_agreement_is_the_mean_of_bleus_clipped_matches_with_every_draw(draws):
    sentences, times = zip(*draws)
    expected = []
    for sentence in sentences:
        matches = sum(count * (grams(sentence) & grams(other)).total() for other, count in draws)
        expected.append(matches / (4 * sum(times)) - 0.07 * len(sentence))
    assert consensus.agreements(sentences, times) == pytest.approx(expected)


def test_tokens_are_drawn_by_their_sharpened_probabilities_and_unlikely_ones_never():
    chain = Chain({A: 0.7, B: 0.296, C: 0.004}, a={EOS: 1.0}, b={EOS: 1.0}, c={EOS: 1.0})
    draws = consensus.draw_sentences(chain, Search(consensus=256))
    times = {draw.hypothesis.tokens[0]: draw.times for draw in draws}
    share = 0.7**1.25 / (0.7**1.25 + 0.296**1.25)
    assert abs(times[A] - 256 * share) < 1
    assert times == {A: times[A], B: 256 - times[A]}


def test_the_winner_need_not_be_the_likeliest_sentence():
    chain = Chain({A: 0.4, B: 0.6}, a={EOS: 1.0}, b={EOS: 0.5, C: 0.5}, c={EOS: 1.0})
    found = consensus.consensus_search(chain, Search(consensus=128, nbest=3))
    assert [hypothesis.tokens for hypothesis in found] == [[B, C, EOS], [B, EOS], [A, EOS]]
    assert math.exp(sum(found[0].log_probs)) == pytest.approx(0.3)


@pytest.mark.parametrize("seed", range(3))
def test_draws_have_the_networks_probabilities_and_keep_to_the_lengths(seed):
    network = networks.translator(seed=seed).network
    encoding = encode_clips(network, networks.clips([9], seed))
    search = Search(consensus=32, nbest=5, min_len=2, max_len=4)
    [found] = search_clips(network, encoding, search)
    assert len({tuple(hypothesis.tokens) for hypothesis in found}) == 5
    for hypothesis in found:
        assert 2 <= len(hypothesis.tokens) - 1 <= 4
        expected = forced(network, encoding, hypothesis.tokens).tolist()
        assert hypothesis.log_probs == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("weight", [0.0, 0.5])
def test_a_clip_gets_the_same_bits_alone_in_a_batch_and_as_a_stream(weight):
    model = networks.translator(ctc_head="text")
    clips = networks.clips([7, 30, 12])
    settings = {"consensus": 16, "ctc_weight": weight}
    for clip, together in zip(clips, model.run(clips, **settings)):
        [alone] = model.run([clip], **settings)
        assert together.sentences == alone.sentences
        assert model.join(model.stream(**settings).replay(clip)) == alone.text


def test_a_models_own_consensus_gives_way_to_the_settings_of_a_beam():
    plain = networks.translator(True)
    model = Translator(plain.network, replace(plain.spec, consensus=64))
    assert model.plan().search.consensus == 64
    assert model.plan(nbest=9).search.consensus == 64
    for settings in ({"beam": 5}, {"lenpen": 0}, {"waitk": 2}, {"consensus": 0}):
        assert model.plan(**settings).search.consensus == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"consensus": 8, "beam": 3}, "does not go with --beam"),
        ({"consensus": 8, "waitk": 3}, "does not go with --beam, a length penalty, --waitk"),
        ({"consensus": 8, "glosses": True}, "--glosses takes no"),
        ({"consensus": True}, "from 2 to 256"),
        ({"consensus": 257}, "from 2 to 256"),
    ],
)
def test_settings_that_a_consensus_would_ignore_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        networks.translator(True).plan(**settings)
