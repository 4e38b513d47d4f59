"""Normalising text, cutting it into tokens, and numbering them."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.text.scripts import is_unspaced
from slt_fairseq.text.symbols import EOS, SPECIALS, UNK

SPACE = "▁"  # starts a piece that follows a space, as in SentencePiece
TOKEN_KINDS = ("word", "char", "bpe")
DEFAULT_BPE_SIZE = 2000
# A terminal's colour codes, and characters that no XML or UTF-8 file can hold.
_CONTROLS = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff\ufffe\uffff\ud800-\udfff]")


@dataclass(frozen=True)
class Normalizer:
    unicode_form: str = "NFC"
    lowercase: bool = False

    def __call__(self, text: str) -> str:
        text = _CONTROLS.sub("", text)
        text = unicodedata.normalize(self.unicode_form, text)  # type: ignore[arg-type]
        if self.lowercase:
            text = text.lower()
        return _with_single_spaces(text)


@dataclass(frozen=True)
class Vocabulary:
    """Symbols by frequency. They follow the specials, so a literal "</s>" stays text."""

    symbols: tuple[str, ...]

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> "Vocabulary":
        counts = Counter(symbol for sentence in sentences for symbol in sentence)
        return cls(tuple(sorted(counts, key=lambda symbol: (-counts[symbol], symbol))))

    def __len__(self) -> int:
        return len(SPECIALS) + len(self.symbols)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols, len(SPECIALS))}

    def encode(self, symbols: Iterable[str]) -> list[int]:
        return [self.numbers.get(symbol, UNK) for symbol in symbols]

    def decode(self, numbers: Iterable[int]) -> list[str]:
        return [
            self.symbols[number - len(SPECIALS)] for number in numbers if number >= len(SPECIALS)
        ]


@dataclass(frozen=True)
class Tokenizer:
    kind: str
    unspaced: bool  # the language has no spaces, so a "word" is a character
    normalize: Normalizer
    vocabulary: Vocabulary
    sentencepiece: bytes = b""

    @cached_property
    def _processor(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_proto=self.sentencepiece)

    def pieces(self, text: str) -> list[str]:
        text = self.normalize(text)
        if self.kind == "bpe":
            return list(self._processor.encode(text, out_type=str))
        if self.kind == "word":
            return text.split()
        pieces = []
        for word in text.split():
            pieces += [SPACE + word[0], *word[1:]]
        if self.unspaced and pieces:
            pieces[0] = text[0]
        return pieces

    def encode(self, text: str) -> list[int]:
        """Token numbers, with the end-of-sentence token."""
        return [*self.vocabulary.encode(self.pieces(text)), EOS]

    def join(self, pieces: Iterable[str]) -> str:
        separator = " " if self.kind == "word" else ""
        return _with_single_spaces(separator.join(pieces))

    def decode(self, numbers: Iterable[int]) -> str:
        return self.join(self.vocabulary.decode(numbers))

    def words(self, text: str) -> list[str]:
        """In a language without spaces, characters, each with any space before it."""
        return re.findall(r" ?[^ ]", text) if self.unspaced else text.split()

    def whole_words(self, numbers: Sequence[int], ended: bool) -> list[str]:
        """The words that no later token can change."""
        words = self.words(self.decode(numbers))
        if ended or self.unspaced or self.kind == "word":
            return words
        last_piece = "".join(self.vocabulary.decode(numbers[-1:]))
        return words if last_piece.endswith(SPACE) else words[:-1]


def fit_tokenizer(
    texts: Sequence[str],
    normalize: Normalizer,
    kind: str | None,
    bpe_size: int = DEFAULT_BPE_SIZE,
    bpe_model: bytes = b"",
) -> Tokenizer:
    """Choose tokens for the training text, and collect its vocabulary."""
    texts = [normalize(text) for text in texts]
    unspaced = is_unspaced(texts)
    if kind is None and bpe_model:
        kind = "bpe"
    if kind is None:
        kind = "char" if unspaced else "word"
    if bpe_model and kind != "bpe":
        raise InputError(f"--bpe-model does not go with --tokens {kind}.")
    if kind == "word" and unspaced and _mean_word_length(texts) > 3:
        raise InputError(
            "the text is written without spaces, so --tokens word would make whole sentences "
            "into tokens. Use --tokens char or --tokens bpe."
        )
    if kind == "bpe" and not bpe_model:
        bpe_model = _train_sentencepiece(texts, bpe_size)
    splitter = Tokenizer(kind, unspaced, normalize, Vocabulary(()), bpe_model)
    try:
        vocabulary = Vocabulary.of(map(splitter.pieces, texts))
    except RuntimeError:
        raise InputError("--bpe-model is not a SentencePiece model.") from None
    return Tokenizer(kind, unspaced, normalize, vocabulary, bpe_model)


def _with_single_spaces(text: str) -> str:
    return " ".join(text.replace(SPACE, " ").split())


def _mean_word_length(texts: Sequence[str]) -> float:
    words = " ".join(texts).split()
    return sum(map(len, words)) / len(words)


def _train_sentencepiece(texts: Sequence[str], size: int) -> bytes:
    from sentencepiece import SentencePieceTrainer

    needed = len(set("".join(texts)) | {" "}) + len(SPECIALS)
    if size < needed:
        raise InputError(f"--bpe-size is {size}, but the text's characters alone need {needed}.")
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    return model.getvalue()
