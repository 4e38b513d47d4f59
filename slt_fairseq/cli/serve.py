"""`slt serve`."""

from argparse import ArgumentParser, Namespace

from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_precision_argument,
    add_reading_arguments,
    add_splitting_arguments,
    add_user_dir_argument,
    decoding_options,
    reading_options,
)
from slt_fairseq.common.errors import require_extra
from slt_fairseq.inference.translator import Translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt serve model/model.pt"
    add = parser.add_argument
    add("checkpoint", help="the model; a simultaneous one streams by its own policy")
    add(
        "--host",
        default="127.0.0.1",
        help="any other address lets in everyone who can reach it: there is no login",
    )
    add("--port", type=int, default=8765, help="0 takes a free one (default: %(default)s)")
    add(
        "--allow-host",
        nargs="+",
        default=[],
        metavar="NAME",
        help="host names to answer to, besides localhost",
    )
    add("--max-sessions", type=int, default=8, help="at one time (default: %(default)s)")
    add("--max-message-bytes", type=int, default=2**20, help="default: %(default)s")
    add_splitting_arguments(parser, "if the model can, for the camera and long files")
    add("--device", help="default: the GPU if there is one")
    add_precision_argument(parser)
    add_decoding_arguments(parser)
    add_reading_arguments(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    require_extra("websockets", "serve")
    from slt_fairseq.serve.server import CaptionServer, Limits

    limits = Limits(args.max_sessions, args.max_message_bytes)
    reading = reading_options(args)
    translator = Translator.load(args.checkpoint, args.device, precision=args.precision, **reading)
    decoding = decoding_options(args)
    server = CaptionServer(translator, limits, args.allow_host, args.endless, **decoding)
    for notice in server.notices:
        print(notice)
    server.run(args.host, args.port, lambda page: print(f"Live captions at {page}", flush=True))
