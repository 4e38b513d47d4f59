"""`slt draw`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import add_recording_arguments, reading_options
from slt_fairseq.features.drawing import draw_points


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("video", type=Path, metavar="VIDEO", help="a video or a folder of images")
    add("--out", type=Path, required=True, metavar="FILE", help="the new video, an .mp4")
    add("--overwrite", action="store_true", help="replace an existing --out")
    add("--fps", type=float, help="pictures a second (default: 10, as in extraction)")
    add_recording_arguments(parser)
    parser.epilog = "example: slt draw clip.mp4 --out clip-points.mp4"


def run(args: Namespace) -> None:
    remarks = draw_points(
        args.video, args.out, args.overwrite, fps=args.fps, **reading_options(args)
    )
    print(f"Wrote {args.out}", *remarks, sep="\n")
