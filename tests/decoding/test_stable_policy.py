import pytest
import torch

from slt_fairseq import InputError
from slt_fairseq.decoding.policies import parse_policy
from slt_fairseq.text.symbols import EOS
from support import networks

A = 4
B = 5


def follow(policy, guesses):
    """Stream a frame for each (token, probability), which the decoder then predicts."""
    model = networks.translator(True, segments="static", segment_ms=100, fusion="none")
    predicted = torch.zeros(model.spec.sizes.tokens)
    model.network.decoder.output.register_forward_hook(
        lambda module, inputs, logits: predicted.log().expand_as(logits).clone()
    )
    stream = model.stream(policy=policy)
    words = []
    for frame, (token, probability) in zip(networks.clips([len(guesses)])[0], guesses):
        predicted.fill_((1 - probability) / (len(predicted) - 1))
        predicted[token] = probability
        words += stream.push(frame)
    symbols = model.spec.corpus.tokenizer
    return stream, [(symbols.encode(word.text)[0], word.time_ms) for word in words]


@pytest.mark.parametrize(
    ("guesses", "expected"),
    [
        ([(A, 0.9)] * 3, [(A, 300)]),
        ([(A, 0.9)] * 2, []),
        ([(A, 0.9), (A, 0.9), (B, 0.9), (B, 0.9), (B, 0.9)], [(B, 500)]),
        ([(A, 0.9), (A, 0.7), (A, 0.9), (A, 0.9), (A, 0.9)], [(A, 500)]),
        ([(A, 0.9), (EOS, 0.9), (A, 0.9), (A, 0.9)], []),
        ([(EOS, 0.9)] * 4, []),
        ([(A, 0.9)] * 5, [(A, 300), (A, 500)]),
    ],
)
def test_a_token_is_written_once_it_has_been_likely_for_long_enough(guesses, expected):
    _, commits = follow("stable:0.8,ms=200", guesses)
    assert commits == expected


@pytest.mark.parametrize(("last", "expected"), [(EOS, True), (B, False)])
def test_a_sentence_is_complete_while_the_model_expects_its_end(last, expected):
    stream, _ = follow("stable:0.8,ms=200", [(A, 0.9)] * 3 + [(EOS, 0.9), (last, 0.9)])
    assert stream._is_complete() == expected


@pytest.mark.parametrize("policy", ["stable:80", "stable:0.8,-1", "stable:'a'", "stable:0.8,1e999"])
def test_impossible_settings_are_refused(policy):
    with pytest.raises(InputError, match="must be"):
        parse_policy(policy)
