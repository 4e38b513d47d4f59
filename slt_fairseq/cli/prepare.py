"""`slt prepare`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.cli.corpus_formats import FORMATS, Labels, add_label_arguments
from slt_fairseq.common.arguments import add_extraction_arguments
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.data.preparation import Settings, check_destination, prepare
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.data.summary import summarize
from slt_fairseq.data.teacher import GASLT_TEACHER, add_sentence_embeddings
from slt_fairseq.features.extractor import find_note
from slt_fairseq.features.frames import check_timing
from slt_fairseq.features.reader import ClipReader, ReadOptions, kind_of
from slt_fairseq.text.tokenizer import TOKEN_KINDS, Normalizer

_REMARKS_SHOWN = 10


def add_arguments(parser: ArgumentParser) -> None:
    formats = parser.add_subparsers(dest="format", required=True)
    for name, form in FORMATS.items():
        command = formats.add_parser(name, help=form.summary, description=form.summary)
        if form.finds_clips:
            add_extraction_arguments(command)
        add_label_arguments(command, name)
        _add_folder_arguments(command)
    teacher = formats.add_parser("teacher", help="add sentence embeddings to a prepared folder")
    teacher.add_argument("folder", type=Path)
    teacher.add_argument(
        "--teacher", default=GASLT_TEACHER, metavar="MODEL", help="default: %(default)s"
    )
    teacher.add_argument("--overwrite", action="store_true", help="replace the folder's embeddings")


def _add_folder_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR")
    add("--overwrite", action="store_true", help="replace a prepared folder at --out")
    add(
        "--frame-ms",
        type=float,
        help="milliseconds from one frame to the next; needed unless `slt extract` made them",
    )
    add(
        "--lag-ms",
        type=float,
        help="how much later a windowed feature exists (240 for GASLT's I3D)",
    )
    add("--tokens", choices=TOKEN_KINDS, help="default: word, or char for text without spaces")
    add(
        "--bpe-size",
        type=int,
        default=2000,
        help="pieces of a SentencePiece model trained here (default: 2000)",
    )
    add(
        "--bpe-model",
        type=Path,
        metavar="FILE",
        help="a SentencePiece model to use instead, such as BPEmb's",
    )
    add("--unicode-form", choices=("NFC", "NFKC"), default="NFC")
    add("--lowercase", action="store_true", help="lower-case the text, references included")
    add(
        "--vectors",
        type=Path,
        metavar="FILE",
        help="word2vec or FastText text vectors for the token table",
    )
    add(
        "--teacher",
        default=GASLT_TEACHER,
        metavar="MODEL|none",
        help="sentence encoder (default: %(default)s)",
    )


def run(args: Namespace) -> None:
    try:
        if args.format == "teacher":
            add_sentence_embeddings(PreparedFolder(args.folder), args.teacher, args.overwrite)
        else:
            _prepare(args)
    except InputError as error:
        raise InputError(f"{error} Nothing was written.") from None
    folder = PreparedFolder(args.folder if args.format == "teacher" else args.out)
    print(f"Prepared {folder.path}\n{summarize(folder)}")


def _prepare(args: Namespace) -> None:
    check_timing(1.0 if args.frame_ms is None else args.frame_ms, args.lag_ms or 0.0)
    check_destination(args.out, args.overwrite)
    settings = Settings(
        tokens=args.tokens,
        bpe_size=args.bpe_size,
        bpe_model=args.bpe_model,
        normalize=Normalizer(args.unicode_form, args.lowercase),
        vectors=args.vectors,
        teacher=None if args.teacher.lower() == "none" else args.teacher,
        overwrite=args.overwrite,
    )
    labels = Labels(args)
    splits = labels.splits()
    for name, clips in splits.items():
        if not clips:
            raise InputError(
                f"{' '.join(map(str, getattr(args, name, None) or [name]))}: the {name} split has no clips."
            )
    shared = prepare(splits, _reader(splits["train"][0], args), args.out, settings)
    for remarks in (labels.remarks, shared):
        more = (
            [f"and {len(remarks) - _REMARKS_SHOWN} more like these"]
            if remarks[_REMARKS_SHOWN:]
            else []
        )
        for remark in remarks[:_REMARKS_SHOWN] + more:
            print(f"warning: {remark}", file=sys.stderr)


def _reader(first: Clip, args: Namespace) -> ClipReader:
    """The first clip decides what a frame is, and the others are held to that."""
    note, options = None, ReadOptions()
    if isinstance(first.features, Path):
        options = ReadOptions(args.frame_encoder, args.source_fps, args.crop)
        with located(f"{first.place}: {first.features}"):
            ready_made = kind_of(first.features) == "features"
        if not ready_made:
            if (args.fps is None) == (args.frame_ms is None) or args.lag_ms is not None:
                raise InputError(
                    "to make features from video or poses, give one of --fps and --frame-ms, and no --lag-ms."
                )
            with located(first.place):
                return ClipReader.extracting(
                    first.features,
                    options,
                    args.fps,
                    args.frame_ms,
                    args.window,
                    args.stride,
                    args.size,
                )
        if any(getattr(args, name) for name in ("fps", "window", "stride", "size", "crop")):
            raise InputError(
                f"{first.features} holds features already, so the options for extraction do not apply."
            )
        note = find_note(first.features.parent)
    if note is None and args.frame_ms is None:
        raise InputError(
            "--frame-ms is needed: the milliseconds from one frame to the next, such as 40 for 25 fps."
        )
    if note is None:
        return ClipReader(args.frame_ms, args.lag_ms or 0.0, None, options)
    for name, noted in (("frame", note.frame_ms), ("lag", note.lag_ms)):
        if (given := getattr(args, f"{name}_ms")) is not None and abs(given - noted) > 0.5:
            raise InputError(
                f"--{name}-ms is {given:g}, but `slt extract` noted {noted:g} for {first.features}."
            )
    return ClipReader(note.frame_ms, note.lag_ms, note, options)
