import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.decoding.beam import Search, search_clips
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.text.symbols import BOS, EOS
from support import networks

pytestmark = pytest.mark.usefixtures("inference")


@pytest.fixture
def inference():
    with torch.no_grad():
        yield


def forced(network, encoding, tokens):
    logits = network.logits(
        encoding, torch.tensor([BOS, *tokens[:-1]]), networks.layout(len(tokens))
    )
    return logits.log_softmax(-1)[range(len(tokens)), tokens]


@given(st.integers(0, 99), st.sampled_from([0.0, 1.0, 3.0]), st.sampled_from([None, 1]))
def test_a_beam_wide_enough_finds_the_best_of_all_sentences(seed, alpha, waitk):
    network = networks.translator(waitk is not None, seed, text="a b c").network
    encoding = encode_clips(network, networks.clips([9], seed), waitk)
    sentences = [
        [*words, EOS]
        for length in (1, 2, 3)
        for words in itertools.product((4, 5, 6), repeat=length)
    ]
    scores = [
        float(forced(network, encoding, s).sum()) / ((5 + len(s)) / 6) ** alpha for s in sentences
    ]
    [found] = search_clips(
        network.decoder, encoding, Search(beam=40, lenpen=alpha, max_len=3, nbest=3)
    )
    assert [hypothesis.score for hypothesis in found] == pytest.approx(
        sorted(scores)[:-4:-1], abs=1e-4
    )
    assert found[0].log_probs == pytest.approx(
        forced(network, encoding, found[0].tokens).tolist(), abs=1e-4
    )


@given(st.integers(0, 99))
def test_a_beam_of_one_is_greedy(seed):
    network = networks.translator(seed=seed).network
    encoding, tokens = encode_clips(network, networks.clips([5], seed)), []
    while EOS not in tokens:
        options = [EOS] if len(tokens) == 6 else [*range(4, 12), *([EOS] if tokens else [])]
        tokens.append(
            max(options, key=lambda token: forced(network, encoding, [*tokens, token])[-1])
        )
    assert search_clips(network.decoder, encoding, Search(beam=1, max_len=6))[0][0].tokens == tokens


@given(
    st.lists(st.integers(1, 20), min_size=2, max_size=6),
    st.integers(1, 5),
    st.integers(0, 99),
    st.booleans(),
)
def test_a_translation_does_not_depend_on_its_batch(lengths, beam, seed, masked):
    network, clips = networks.translator(masked, seed).network, networks.clips(lengths, seed)

    def best(batch):
        encoding = encode_clips(network, batch, 1 if masked else None)
        return [
            found[0].tokens
            for found in search_clips(network.decoder, encoding, Search(beam, max_len=12))
        ]

    assert best(clips) == [best([clip])[0] for clip in clips]


@pytest.mark.parametrize("settings", [{"beam": 0}, {"nbest": 9}, {"lenpen": -1}, {"min_len": 300}])
def test_impossible_searches_are_refused(settings):
    with pytest.raises(InputError):
        Search(**settings)
