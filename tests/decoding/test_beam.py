import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.decoding.beam import Search
from slt_fairseq.decoding.offline import encode_clips, search_clips, search_together
from slt_fairseq.text.symbols import EOS
from support import networks
from support.searching import all_sentences, forced

seeds = st.integers(0, 99)


@given(seeds, st.sampled_from([0.0, 1.0, 3.0]), st.sampled_from([None, 1]))
def test_a_beam_wide_enough_finds_the_best_of_all_sentences(seed, alpha, waitk):
    network = networks.translator(waitk is not None, seed, text="a b c").network
    encoding = encode_clips(network, networks.clips([9], seed), waitk)
    scores = []
    for sentence in all_sentences(words=3, lengths=(1, 2, 3)):
        penalty = ((5 + len(sentence)) / 6) ** alpha
        scores.append(float(forced(network, encoding, sentence).sum()) / penalty)
    [found] = search_clips(network, encoding, Search(beam=40, lenpen=alpha, max_len=3, nbest=3))
    best_three = sorted(scores, reverse=True)[:3]
    assert [hypothesis.score for hypothesis in found] == pytest.approx(best_three, abs=1e-4)
    expected = forced(network, encoding, found[0].tokens).tolist()
    assert found[0].log_probs == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_an_ensemble_searches_the_mean_of_its_probabilities(seed):
    members = [
        networks.translator(False, seed, text="a b c").network,
        networks.translator(True, seed + 1, text="a b c", pool_frames=2).network,
    ]
    encodings = [encode_clips(network, networks.clips([9], seed)) for network in members]

    def score(sentence):
        votes = [forced(*member, sentence).exp() for member in zip(members, encodings)]
        return float(torch.stack(votes).mean(0).log().sum())

    best = max(all_sentences(words=3, lengths=(1, 2, 3)), key=score)
    [[found]] = search_together(members, encodings, Search(beam=40, lenpen=0, max_len=3))
    assert found.tokens == best
    assert found.score == pytest.approx(score(best), abs=1e-4)


@given(seeds)
def test_a_beam_of_one_is_greedy(seed):
    network = networks.translator(seed=seed).network
    encoding = encode_clips(network, networks.clips([5], seed))
    tokens = []
    while EOS not in tokens:
        options = list(range(4, 12)) if len(tokens) < 6 else []
        if tokens:
            options.append(EOS)
        best = max(options, key=lambda token: forced(network, encoding, [*tokens, token])[-1])
        tokens.append(best)
    [[found]] = search_clips(network, encoding, Search(beam=1, max_len=6))
    assert found.tokens == tokens


@given(
    st.lists(st.integers(1, 20), min_size=2, max_size=6),
    st.integers(1, 5),
    seeds,
    st.sampled_from([None, 1]),
    st.sampled_from([0, 0.5]),
)
def test_a_translation_does_not_depend_on_its_batch(lengths, beam, seed, waitk, ctc_weight):
    model = networks.translator(waitk is not None, seed, text="a b c .", ctc_head="auto")
    search = model.spec.search(beam, ctc_weight=ctc_weight, max_len=12)
    clips = networks.clips(lengths, seed)

    def best(batch):
        encoding = encode_clips(model.network, batch, waitk)
        return [found[0].tokens for found in search_clips(model.network, encoding, search)]

    assert best(clips) == list(itertools.chain.from_iterable(best([clip]) for clip in clips))


@pytest.mark.parametrize(
    "settings",
    [{"beam": 0}, {"nbest": 9}, {"lenpen": -1}, {"min_len": 300}, {"ctc_weight": 10}],
)
def test_impossible_searches_are_refused(settings):
    with pytest.raises(InputError):
        Search(**settings)
