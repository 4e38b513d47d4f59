import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.decoding.offline import encode_clips, finish_sentences, search_clips
from slt_fairseq.decoding.spelling import gloss_spelling
from slt_fairseq.nn.attention import Sight
from slt_fairseq.text.symbols import BLANK, BOS, EOS
from slt_fairseq.text.tokenizer import Normalizer, Vocabulary, fit_tokenizer
from support import networks
from support.searching import all_sentences, ctc_log_prob, forced

TEXT = "c c c a a b"  # so that tokens and glosses are numbered differently
GLOSS_OF = {4: 6, 5: 4, 6: 5}
seeds = st.integers(0, 99)


def joint_score(network, encoding, sentence, weight):
    ctc = ctc_log_prob(network, encoding, [GLOSS_OF[token] for token in sentence[:-1]])
    return (1 - weight) * float(forced(network, encoding, sentence).sum()) + weight * ctc


@settings(max_examples=12)
@given(seeds, st.sampled_from([0.3, 1.0]), st.sampled_from([0.0, 2.0]), st.integers(2, 9))
def test_the_joint_beam_equals_an_exhaustive_search(seed, weight, alpha, frames):
    model = networks.translator(seed=seed, text=TEXT, ctc_head="auto")
    encoding = encode_clips(model.network, networks.clips([frames], seed))
    search = model.spec.search(40, alpha, weight, max_len=3, nbest=5)
    scores = [
        joint_score(model.network, encoding, sentence, weight) / search.penalty(len(sentence))
        for sentence in all_sentences(words=3, lengths=(1, 2, 3))
    ]
    [found] = search_clips(model.network, encoding, search)
    best_five = sorted(scores, reverse=True)[:5]
    assert [hypothesis.score for hypothesis in found] == pytest.approx(best_five, abs=1e-4)


@torch.inference_mode()
def finished_after(prefix, network, encoding, search):
    state = network.decoder.new_state()
    network.decoder.read(state, encoding.memory, encoding.layout)
    for position, token in enumerate([BOS, *prefix[:-1]]):
        network.decoder.step(state, torch.tensor([[token]]), np.array([position]), Sight(), Sight())
    [rest] = finish_sentences(network, [state], [encoding.states], search, [prefix])
    return prefix + rest.tokens


@settings(max_examples=12)
@given(seeds, st.lists(st.integers(4, 6), min_size=1, max_size=3))
def test_a_committed_prefix_gets_the_best_of_all_endings(seed, prefix):
    model = networks.translator(seed=seed, text=TEXT, ctc_head="auto")
    encoding = encode_clips(model.network, networks.clips([9], seed))
    search = model.spec.search(40, 0, 0.6, max_len=len(prefix) + 2)
    sentences = [prefix + rest for rest in all_sentences(words=3, lengths=(0, 1, 2))]
    best = max(sentences, key=lambda sentence: joint_score(model.network, encoding, sentence, 0.6))
    assert finished_after(prefix, model.network, encoding, search) == best


def test_the_decoder_finishes_a_prefix_that_is_too_long_for_ctc():
    model = networks.translator(text=TEXT, ctc_head="auto")
    encoding = encode_clips(model.network, networks.clips([2]))
    joint, alone = (
        finished_after([4, 5, 6], model.network, encoding, model.spec.search(3, 1, weight))
        for weight in (0.5, 0)
    )
    assert joint == alone


def test_ctc_brings_in_a_sentence_that_the_decoder_never_proposes(monkeypatch):
    model = networks.translator(text="a b c .", ctc_head="auto")
    clip = networks.clips([6])
    encoding = encode_clips(model.network, clip)
    [proposed] = search_clips(model.network, encoding, model.spec.search(20, 0, 0, nbest=20))
    decode = model.spec.corpus.tokenizer.decode
    texts = [decode(hypothesis.tokens).replace(".", "").split() for hypothesis in proposed]
    assert ["c", "a", "a", "b"] not in texts
    labels = torch.tensor([6, 4, BLANK, 4, 5, 5])
    monkeypatch.setattr(model.network.ctc, "forward", lambda states: 30 * torch.eye(7)[labels])
    [text] = model.translate(clip, beam=3, lenpen=0, ctc_weight=0.5)
    assert text.replace(".", "").split() == ["c", "a", "a", "b"]


def test_a_clip_too_short_for_any_sentence_still_gets_one():
    model = networks.translator(text=TEXT, ctc_head="auto")
    encoding = encode_clips(model.network, networks.clips([1]))
    [[found]] = search_clips(model.network, encoding, model.spec.search(2, 0, 0.5, min_len=3))
    assert len(found.tokens) > 3
    assert found.tokens[-1] == EOS
    assert math.isfinite(found.score)


@pytest.mark.parametrize("seed", range(3))
def test_a_stream_that_waits_to_the_end_searches_as_a_whole_clip_does(seed):
    model = networks.translator(True, seed, text=TEXT)
    clips = networks.clips([7, 12], seed)
    whole = model.translate(clips, ctc_weight=0.7)
    assert model.translate(clips, waitk=50, ctc_weight=0.7) == whole


def spelled(text, glosses, tokens="word"):
    tokenizer = fit_tokenizer([text], Normalizer(), tokens)
    vocabulary = Vocabulary(tuple(glosses.split()))
    spelling = gloss_spelling(tokenizer, vocabulary)
    return " ".join(vocabulary.decode(spelling[token] for token in tokenizer.encode(text)))


def test_words_are_glosses_but_for_case_and_punctuation():
    assert spelled("John ix-1p , go1 john straße.", "GO1 IX-1P IX1P JOHN STRASSE") == (
        "JOHN IX-1P GO1 JOHN STRASSE"
    )
    assert spelled("你好。", "好 你", "char") == "你 好"


@pytest.mark.parametrize(
    ("text", "tokens", "message"),
    [
        ("the sun", "word", "'the' is not"),
        ("rain", "word", "RAIN or Rain"),
        ("sun", "char", "char"),
    ],
)
def test_glosses_that_do_not_spell_the_text_are_refused(text, tokens, message):
    with pytest.raises(InputError, match=message):
        spelled(text, "SUN RAIN Rain", tokens)


def test_a_weight_without_a_head_is_refused():
    spec = networks.translator(text=TEXT).spec
    assert not spec.can_decode_jointly
    with pytest.raises(InputError, match="no such head"):
        spec.search(ctc_weight=0.5)
