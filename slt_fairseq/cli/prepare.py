"""`slt prepare`."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

from slt_fairseq.common.arguments import add_corpus_arguments
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.flags import add_flags
from slt_fairseq.corpora.clip import SPLITS
from slt_fairseq.corpora.formats import LABEL_FORMATS, LabelFormat
from slt_fairseq.corpora.labels import LabelFiles
from slt_fairseq.corpora.splits import SplitRule
from slt_fairseq.data.preparation import Prepared, prepare
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.data.settings import FolderSettings, TextSettings
from slt_fairseq.data.summary import summarize
from slt_fairseq.data.teacher import GASLT_TEACHER, add_sentence_embeddings

_NOT_OPTIONS = ("command", "run", "format", "out", "user_dir")


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"example: slt prepare table {LABEL_FORMATS['table'].example}"
    formats = parser.add_subparsers(dest="format", required=True)

    def add_command(name: str, summary: str, example: str) -> ArgumentParser:
        return formats.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  slt prepare {name} {example}",
            formatter_class=RawDescriptionHelpFormatter,
        )

    for name, form in sorted(LABEL_FORMATS.items()):
        _add_format_arguments(add_command(name, form.summary, form.example), form)
    add = add_command(
        "teacher", "add sentence embeddings to a prepared folder", "data"
    ).add_argument
    add("folder", type=Path, help="a prepared folder")
    add("--teacher", default=GASLT_TEACHER, metavar="MODEL", help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace the folder's embeddings")


def _add_format_arguments(parser: ArgumentParser, form: type[LabelFormat]) -> None:
    labels = parser.add_argument_group("labels")
    without = ["files"]
    if form.names_own_files:
        without += SPLITS
    else:
        labels.add_argument("files", **LabelFiles.__dataclass_fields__["files"].metadata)
    if not form.finds_clips:
        without += ["clips", "skip_missing"]
    add_flags(labels, LabelFiles, without)
    add_flags(labels, form)
    add_flags(parser.add_argument_group("making splits"), SplitRule)
    add_flags(parser.add_argument_group("text"), TextSettings)
    folder = parser.add_argument_group("the prepared folder")
    folder.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="where it is written"
    )
    add_flags(folder, FolderSettings)
    parser.add_argument(
        "--frame-ms",
        type=float,
        metavar="MS",
        help="the time from one frame to the next; needed for features that were made elsewhere",
    )
    parser.add_argument(
        "--lag-ms",
        type=float,
        metavar="MS",
        help="how much later a windowed feature exists (240 for GASLT's I3D)",
    )
    if form.finds_clips:
        add_corpus_arguments(parser)


def run(args: Namespace) -> None:
    try:
        result = _add_teacher(args) if args.format == "teacher" else _prepare(args)
    except InputError as error:
        raise InputError(f"{error} Nothing was written.") from None
    for notice in result.notices:
        print(f"note: {notice}")
    for folder in result.folders:
        print(f"Prepared {folder.path}\n{summarize(folder)}")


def _prepare(args: Namespace) -> Prepared:
    options = {name: value for name, value in vars(args).items() if name not in _NOT_OPTIONS}
    return prepare(args.format, args.out, **options)


def _add_teacher(args: Namespace) -> Prepared:
    folder = PreparedFolder(args.folder)
    add_sentence_embeddings(folder, args.teacher, args.overwrite)
    return Prepared([folder], [])
