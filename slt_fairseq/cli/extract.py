"""`slt extract`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from slt_fairseq.common.arguments import add_extraction_arguments
from slt_fairseq.common.errors import InputError
from slt_fairseq.features.cache import claim_folder, extract
from slt_fairseq.features.reader import ClipReader, ReadOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="videos, .pose files or folders of frames",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets NAME.npy for each, and a note"
    )
    parser.add_argument(
        "--root", type=Path, metavar="DIR", help="keep the files' folders below this one"
    )
    add_extraction_arguments(parser)


def run(args: Namespace) -> None:
    targets = _targets(args.files, args.root, args.out)
    options = ReadOptions(args.frame_encoder, args.source_fps, args.crop)
    example = next((source for source in targets.values() if source.exists()), args.files[0])
    reader = ClipReader.extracting(
        example, options, args.fps, None, args.window, args.stride, args.size
    )
    for folder in {target.parent for target in targets}:
        claim_folder(folder, reader)
    lengths, failed, made = {}, 0, 0
    for target, source in targets.items():
        try:
            lengths[target] = reader.length(source)
        except InputError as error:
            failed += _report(error)
    with tqdm(
        total=sum(lengths.values()),
        unit="frame",
        smoothing=0.02,
        mininterval=1 if sys.stderr.isatty() else 30,
    ) as bar:
        for target, length in lengths.items():
            before = bar.n
            try:
                made += extract(reader, targets[target], target, bar.update)
            except InputError as error:
                failed += _report(error)
            bar.total += (
                bar.n - before - length
            )  # what was skipped must not count towards the time left
    print(
        f"{args.out}: {made} extracted, {len(targets) - made - failed} already there, {failed} failed"
    )
    if failed:
        raise SystemExit(1)


def _report(error: InputError) -> int:
    tqdm.write(f"error: {error}", sys.stderr)
    return 1


def _targets(sources: list[Path], root: Path | None, out: Path) -> dict[Path, Path]:
    targets: dict[Path, Path] = {}
    for source in sources:
        full = (
            source.parent.resolve() / source.name
            if source.name not in ("", "..")
            else source.resolve()
        )
        if root and not full.parent.is_relative_to(root.resolve()):
            raise InputError(f"{source} is not below --root {root}.")
        folder = out / full.parent.relative_to(root.resolve()) if root else out
        target = folder / f"{full.name if source.is_dir() else full.stem}.npy"
        if targets.setdefault(target, source).resolve() != source.resolve():
            raise InputError(
                f"{targets[target]} and {source} would both become {target}. Use --root to keep their folders."
            )
    return targets
