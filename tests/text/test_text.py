import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.text.symbols import EOS
from slt_fairseq.text.tokenizer import Normalizer, Vocabulary, fit_tokenizer
from slt_fairseq.text.vectors import read_vectors

CHINESE = ["他今年四岁。", "我有 iPhone 12。", "今天天气很好，我们去公园。"]


@pytest.mark.parametrize("kind", ["word", "char", "bpe"])
@given(
    st.lists(
        st.sampled_from(["Grün", "</s>", "<unk>", "a", "007", "它", "x▁y"]), min_size=1, max_size=6
    )
)
def test_text_survives_tokens_and_words_are_never_revised(kind, words):
    text = " ".join(words)
    tokenizer = fit_tokenizer([text, "plain english words to learn from"], Normalizer(), kind, 60)
    tokens = tokenizer.encode(text)
    assert tokens.count(EOS) == 1
    assert tokenizer.decode(tokens) == tokenizer.normalize(text)
    final = tokenizer.whole_words(tokens, ended=True)
    for count in range(len(tokens)):
        so_far = tokenizer.whole_words(tokens[:count], ended=False)
        assert so_far == final[: len(so_far)]


def test_chinese_gets_characters():
    tokenizer = fit_tokenizer(CHINESE, Normalizer(), None)
    assert tokenizer.pieces(CHINESE[0]) == list(CHINESE[0])
    assert "".join(tokenizer.whole_words(tokenizer.encode(CHINESE[1]), ended=False)) == CHINESE[1]
    with pytest.raises(InputError, match="without spaces"):
        fit_tokenizer(CHINESE, Normalizer(), "word")
    segmented = fit_tokenizer(["他 今年 四 岁"], Normalizer(), "word")
    assert segmented.pieces("他 今年") == ["他", "今年"]


def test_a_given_sentencepiece_model_is_used_as_it_is():
    first = fit_tokenizer(["the weather the feather"], Normalizer(), "bpe", 20)
    second = fit_tokenizer(["heat"], Normalizer(), None, bpe_model=first.sentencepiece)
    assert second.pieces("the") == first.pieces("the")
    with pytest.raises(InputError, match="not a SentencePiece model"):
        fit_tokenizer(["heat"], Normalizer(), None, bpe_model=b"junk")


def test_normalisation():
    assert Normalizer()("\x1b[32mgreen\x1b[0m [1m") == "green [1m"
    assert Normalizer()(" Gru\u0308n\x00 \u00a0ﬁ\n") == "Grün ﬁ"
    assert Normalizer("NFKC", lowercase=True)("GRÜN ﬁ") == "grün fi"


def test_vectors_prefer_the_exact_case(tmp_path):
    path = tmp_path / "v.vec"
    path.write_text("4 2\nRegen 1 1 \nregen 2 2\nREGEN 9 9\nSonne 3 3\n")
    table = read_vectors(path, Vocabulary(("regen", "sonne", "4")))
    np.testing.assert_array_equal(table[4:], [[2, 2], [3, 3], [np.nan, np.nan]])
    path.write_text("regen 1 1\nsonne 1\n")
    with pytest.raises(InputError, match="line 2: this vector has 1 values"):
        read_vectors(path, Vocabulary(("regen", "sonne")))
