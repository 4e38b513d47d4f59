"""`slt prepare`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from slt_fairseq.data.clip import Clip, check_timing
from slt_fairseq.data.formats.signjoey import read_signjoey
from slt_fairseq.data.formats.table import read_table
from slt_fairseq.data.prepare import Settings, check_destination, prepare
from slt_fairseq.data.prepared import SPLITS, PreparedFolder
from slt_fairseq.data.summary import summarize
from slt_fairseq.data.teacher import GASLT_TEACHER, add_sentence_embeddings
from slt_fairseq.data.text import TOKEN_KINDS, Normalizer
from slt_fairseq.errors import InputError

_READERS: dict[str, tuple[str, Callable[[Path, Namespace], list[Clip]]]] = {
    "signjoey": ("SignJoey's gzipped pickles", lambda path, args: read_signjoey(path)),
    "table": ("tables with id, features and text columns", lambda path, args: read_table(path, args.frame_ms)),
}


def add_arguments(parser: ArgumentParser) -> None:
    formats = parser.add_subparsers(dest="format", required=True)
    for name, (summary, _) in _READERS.items():
        _add_corpus_arguments(formats.add_parser(name, help=summary, description=summary))
    teacher = formats.add_parser("teacher", help="add sentence embeddings to a prepared folder")
    teacher.add_argument("folder", type=Path)
    teacher.add_argument("--teacher", default=GASLT_TEACHER, metavar="MODEL", help="default: %(default)s")
    teacher.add_argument("--overwrite", action="store_true", help="replace the folder's embeddings")


def _add_corpus_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    for split in SPLITS:
        add(f"--{split}", type=Path, required=split != "test", metavar="FILE")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--overwrite", action="store_true", help="replace a prepared folder at --out")
    add("--frame-ms", type=float, required=True, help="milliseconds from one frame to the next")
    add("--lag-ms", type=float, default=0.0, help="how much later a windowed feature exists (240 for GASLT's I3D)")
    add("--tokens", choices=TOKEN_KINDS, help="default: word, or char for text without spaces")
    add("--bpe-size", type=int, default=2000, help="pieces of a SentencePiece model trained here (default: 2000)")
    add("--bpe-model", type=Path, metavar="FILE", help="a SentencePiece model to use instead, such as BPEmb's")
    add("--unicode-form", choices=("NFC", "NFKC"), default="NFC")
    add("--lowercase", action="store_true", help="lower-case the text, references included")
    add("--vectors", type=Path, metavar="FILE", help="word2vec or FastText text vectors for the token table")
    add("--teacher", default=GASLT_TEACHER, metavar="MODEL|none", help="sentence encoder (default: %(default)s)")


def run(args: Namespace) -> None:
    try:
        folder = _add_teacher(args) if args.format == "teacher" else _prepare(args)
    except InputError as error:
        raise InputError(f"{error} Nothing was written.") from None
    print(f"Prepared {folder.path}\n{summarize(folder)}")


def _add_teacher(args: Namespace) -> PreparedFolder:
    folder = PreparedFolder(args.folder)
    add_sentence_embeddings(folder, args.teacher, args.overwrite)
    return folder


def _prepare(args: Namespace) -> PreparedFolder:
    check_timing(args.frame_ms, args.lag_ms)
    check_destination(args.out, args.overwrite)
    settings = Settings(
        frame_ms=args.frame_ms,
        lag_ms=args.lag_ms,
        tokens=args.tokens,
        bpe_size=args.bpe_size,
        bpe_model=args.bpe_model,
        normalize=Normalizer(args.unicode_form, args.lowercase),
        vectors=args.vectors,
        teacher=None if args.teacher.lower() == "none" else args.teacher,
        overwrite=args.overwrite,
    )
    read = _READERS[args.format][1]
    splits = {split: read(path, args) for split in SPLITS if (path := getattr(args, split))}
    return prepare(splits, args.out, settings)
