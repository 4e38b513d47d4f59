"""Command-line options that `slt` and the SimulEval agent share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any


def comma_separated(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def numbers(text: str) -> list[Any]:  # argparse names the function in its error
        return [kind(part) for part in text.split(",")]

    return numbers


def add_user_dir_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--user-dir", metavar="DIR", help="a module with your own parts, such as attentions"
    )


def add_precision_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=("float32", "bfloat16", "int8"),
        help="int8 is the fastest on a CPU, and may change a few words (default: float32)",
    )


def add_search_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--beam",
        type=int,
        help="in a stream, for the words after the last frame (default: the model's)",
    )
    parser.add_argument(
        "--lenpen", type=float, help="GNMT length penalty; 0 is none (default: the model's)"
    )


def add_splitting_arguments(parser: ArgumentParser, default: str) -> None:
    """They set `endless`. `default` says when the command splits without them."""
    split = parser.add_mutually_exclusive_group()
    split.add_argument(
        "--endless",
        action="store_true",
        default=None,
        help=f"split into sentences (default: {default})",
    )
    split.add_argument(
        "--one-sentence", action="store_false", dest="endless", default=None, help="never split"
    )


def add_decoding_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--waitk",
        type=int,
        metavar="K",
        help="stream: wait for K segments, then write a token for each",
    )
    parser.add_argument(
        "--policy",
        metavar="SPEC",
        help="stream by a policy, such as waitk:2,rate=2 or adaptive:0.2",
    )
    parser.add_argument(
        "--live", action="store_true", help="stream by the policy that the checkpoint holds"
    )
    add_search_arguments(parser)
    parser.add_argument(
        "--ctc-weight",
        type=float,
        metavar="W",
        help="the CTC head's share of each token's score, from 0 to 1 (default: the model's)",
    )
    parser.add_argument(
        "--consensus",
        type=int,
        metavar="N",
        help="in place of a beam, draw N translations and write the one most like the rest; "
        "0 is off (default: the model's)",
    )


def decoding_options(args: Namespace) -> dict[str, Any]:
    """The flags of `add_decoding_arguments`, as keywords for `Translator.run` and `.stream`."""
    names = ("waitk", "policy", "live", "beam", "lenpen", "ctc_weight", "consensus")
    return {name: getattr(args, name) for name in names}


def add_reading_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--frame-encoder",
        metavar="MODEL",
        help="a hub id or folder of an image model, or an exported program (.pt2)",
    )
    add_recording_arguments(parser)


def add_recording_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--source-fps", type=float, metavar="FPS", help="the rate of folders of frames")
    add(
        "--crop",
        type=crop,
        metavar="L,T,R,B",
        help="the signer's box, as shares of the frame: 0.25,0,0.75,1",
    )
    add("--view", metavar="NAME", help="which camera to read, where one recording holds several")
    add("--person", type=int, metavar="N", help="whom to follow, counted from the picture's left")


def reading_options(args: Namespace) -> dict[str, Any]:
    """The flags of `add_reading_arguments`, as keywords for `Translator.load`."""
    names = ("frame_encoder", "source_fps", "crop", "view", "person")
    return {name: getattr(args, name, None) for name in names}


def add_extraction_arguments(parser: ArgumentParser) -> None:
    add_reading_arguments(parser)
    add = parser.add_argument
    add(
        "--extractor",
        metavar="NAME",
        help="holistic, frames, clips, points, pose or your own "
        "(default: holistic for video, points for poses)",
    )
    add(
        "--fps",
        type=float,
        help="resample to this rate (default: 10 for Holistic, 12.5 for an image model, else 25)",
    )
    add("--window", type=int, help="frames that a clip encoder sees at once (default: 8)")
    add("--stride", type=int, help="frames from one window to the next (default: 2)")
    add(
        "--size",
        type=int,
        metavar="PIXELS",
        help="frames are scaled to this square (default: the encoder's)",
    )
    add("--device", help="for a frame encoder (default: the GPU if there is one)")
    add("--jobs", type=int, metavar="N", help="cores to extract on (default: all)")


def add_corpus_arguments(parser: ArgumentParser) -> None:
    add_extraction_arguments(parser)
    add_user_dir_argument(parser)
    parser.add_argument(
        "--key-points",
        metavar="LAYOUT",
        help="what the rows of arrays hold: xy, xyz, holistic, openpose or wholebody",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="DIR",
        help="keeps the features of videos (default: slt-cache, beside --out)",
    )


def crop(text: str) -> tuple[float, ...]:
    return tuple(float(part) for part in text.split(","))
