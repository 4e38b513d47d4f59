"""The formats that `slt prepare` reads: the arguments of each, and the reader they go to."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora import public
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.elan import read_elan
from slt_fairseq.corpora.locator import ClipLocator
from slt_fairseq.corpora.signjoey import read_signjoey
from slt_fairseq.corpora.skeletons import read_skeletons
from slt_fairseq.corpora.splits import make_splits
from slt_fairseq.corpora.subtitles import SUBTITLE_ENDINGS, read_subtitles
from slt_fairseq.corpora.table import read_table
from slt_fairseq.data.prepared import SPLITS
from slt_fairseq.features.reader import CLIP_ENDINGS

Splits = dict[str, list[Clip]]


@dataclass(frozen=True)
class Format:
    summary: str
    read: (
        Callable[[Path, "Labels"], list[Clip]] | None
    )  # None for CSL-Daily, whose splits are not files
    finds_clips: bool = True  # by name, in --clips
    unsplit: bool = False  # whether it may come without splits


class Labels:
    """Reads the label files that a command names."""

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.remarks: list[str] = []
        self._locator = cache(lambda folder, deep: ClipLocator(folder, CLIP_ENDINGS, deep))

    def locator(self, labels: Path) -> ClipLocator:
        return self._locator(self.args.clips or labels.parent, self.args.clips is not None)

    def splits(self) -> Splits:
        args, read = self.args, FORMATS[self.args.format].read
        if read is None:
            splits, self.remarks = public.read_csl_daily(
                args.labels, args.splits, self.locator(args.splits)
            )
            return {name: self._present(clips) for name, clips in splits.items()}
        given = {name: paths for name in SPLITS if (paths := getattr(args, name))}
        files = getattr(args, "files", [])
        if (given and files) or not (files or {"train", "dev"} <= set(given)):
            raise InputError(
                "give --train and --dev, with or without --test; or else only files to be split."
            )
        clips = {
            name: self._present([c for path in paths for c in read(path, self)])
            for name, paths in (given or {"": files}).items()
        }
        return (
            clips
            if given
            else make_splits(clips[""], args.split_by, args.dev_share, args.test_share)
        )

    def _present(self, clips: list[Clip]) -> list[Clip]:
        missing = [
            clip for clip in clips if isinstance(clip.features, Path) and not clip.features.exists()
        ]
        if missing and not self.args.skip_missing:
            others = (
                f" So are {len(missing) - 1} more; --skip-missing leaves them out."
                if missing[1:]
                else ""
            )
            raise InputError(
                f"{missing[0].place}: {missing[0].features} is missing: there is no such file.{others}"
            )
        self.remarks += [
            f"{clip.place}: {clip.features} is missing, and is left out" for clip in missing
        ]
        gone = {id(clip) for clip in missing}
        return [clip for clip in clips if id(clip) not in gone]


def _table_or_subtitles(path: Path, labels: Labels) -> list[Clip]:
    return (
        read_subtitles(path, labels.locator(path))
        if path.suffix.lower() in SUBTITLE_ENDINGS
        else read_table(path)
    )


FORMATS = {
    "table": Format(
        "tables with id, features and text columns; or SRT or VTT files",
        _table_or_subtitles,
        unsplit=True,
    ),
    "elan": Format(
        "ELAN's .eaf files",
        lambda path, labels: read_elan(
            path, labels.args.text_tier, labels.args.gloss_tiers, labels.locator(path)
        ),
        unsplit=True,
    ),
    "signjoey": Format(
        "SignJoey's gzipped pickles", lambda path, _: read_signjoey(path), finds_clips=False
    ),
    "phoenix14t": Format(
        "PHOENIX-2014T's *.corpus.csv",
        lambda path, labels: public.read_phoenix(
            path, labels.locator(path), labels.args.final_stop
        ),
    ),
    "csl-daily": Format("CSL-Daily's label pickle and split file", None),
    "sp10": Format(
        "SP-10's JSON files", lambda path, labels: public.read_sp10(path, labels.locator(path))
    ),
    "how2sign": Format(
        "How2Sign's table, or its I3D TSV",
        lambda path, labels: public.read_how2sign(path, labels.locator(path)),
    ),
    "progressive-transformers": Format(
        "Progressive Transformers' .skels files",
        lambda path, _: read_skeletons(path),
        finds_clips=False,
    ),
}


def add_label_arguments(parser: ArgumentParser, name: str) -> None:
    form, add = FORMATS[name], parser.add_argument
    for split in SPLITS if form.read else ():
        add(
            f"--{split}",
            type=Path,
            nargs="+",
            required=split != "test" and not form.unsplit,
            metavar="FILE",
        )
    if form.unsplit:
        add(
            "files",
            type=Path,
            nargs="*",
            metavar="FILE",
            help="labels to be split, in place of --train and --dev",
        )
        add("--split-by", choices=("recording", "signer"), default="recording")
        add("--dev-share", type=float, default=0.1)
        add("--test-share", type=float, default=0.1)
    if form.finds_clips:
        add(
            "--clips",
            type=Path,
            required=not form.unsplit,
            metavar="DIR",
            help="features, poses, videos or folders of frames",
        )
        add(
            "--skip-missing",
            action="store_true",
            help="leave out, and list, the rows whose clip is not there",
        )
    if name == "elan":
        add("--text-tier", required=True, metavar="TIER")
        add(
            "--gloss-tiers", nargs="+", default=[], metavar="TIER", help="one, or one for each hand"
        )
    elif name == "phoenix14t":
        add(
            "--final-stop",
            action="store_true",
            help='end each sentence in " .", as the published scores assume',
        )
        parser.set_defaults(source_fps=25.0)
    elif name == "csl-daily":
        add(
            "--labels",
            type=Path,
            nargs="+",
            required=True,
            metavar="FILE",
            help="csl2020ct_v2.pkl, or SignJoey files",
        )
        add("--splits", type=Path, required=True, metavar="FILE", help="split_1.txt")
        parser.set_defaults(source_fps=30.0)
