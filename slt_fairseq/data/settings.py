"""How a prepared folder is written."""

from dataclasses import dataclass
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.flags import cli_option
from slt_fairseq.data.prepared import STORED_TYPES
from slt_fairseq.data.teacher import GASLT_TEACHER
from slt_fairseq.text.tokenizer import TOKEN_KINDS, Normalizer


@dataclass(frozen=True)
class TextSettings:
    tokens: str | None = cli_option(
        None,
        "the units that the model writes: words, characters or byte-pair pieces "
        "(default: word, or char for text without spaces)",
        choices=TOKEN_KINDS,
    )
    bpe_size: int | None = cli_option(
        None, "pieces of the SentencePiece model for --tokens bpe (default: 2000)", "N", type=int
    )
    bpe_model: Path | None = cli_option(
        None, "a SentencePiece model to use instead, such as BPEmb's", "FILE"
    )
    unicode_form: str = cli_option(
        "NFC", "how characters are normalised (default: NFC)", choices=("NFC", "NFKC")
    )
    lowercase: bool = cli_option(False, "lower-case the text, references included")
    vectors: Path | None = cli_option(
        None, "word2vec or FastText text vectors for the token table", "FILE"
    )
    teacher: str | None = cli_option(
        None,
        "the sentence encoder whose embeddings knowledge transfer imitates "
        f"(default: {GASLT_TEACHER}, if it can be had)",
        "MODEL|none",
        type=str,
    )

    def __post_init__(self) -> None:
        if self.bpe_size is not None and (self.tokens != "bpe" or self.bpe_model):
            raise InputError("--bpe-size applies only to --tokens bpe, without --bpe-model.")

    @property
    def normalize(self) -> Normalizer:
        return Normalizer(self.unicode_form, self.lowercase)


@dataclass(frozen=True)
class FolderSettings:
    overwrite: bool = cli_option(False, "replace a prepared folder at --out")
    store: str = cli_option(
        "float32",
        "the type of the stored frames; float16 takes half the space (default: float32)",
        choices=tuple(STORED_TYPES),
    )
    allow_leaks: bool = cli_option(
        False, "accept clips that are in two splits; every score on the folder will say so"
    )
