"""`slt serve`."""

import asyncio
import contextlib
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_reading_arguments,
    add_user_dir_argument,
    chosen_policy,
    reading_options,
)
from slt_fairseq.common.errors import InputError, require_extra
from slt_fairseq.inference.translator import Translator


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path)
    add(
        "--host",
        default="127.0.0.1",
        help="any other address lets in everyone who can reach it: there is no login",
    )
    add("--port", type=int, default=8765, help="0 takes a free one")
    add(
        "--allow-host",
        nargs="+",
        default=[],
        metavar="NAME",
        help="host names to answer to, besides localhost",
    )
    add("--max-sessions", type=int, default=8)
    add("--max-message-bytes", type=int, default=2**20)
    add("--device", help="default: the GPU if there is one")
    add_decoding_arguments(parser)
    add_reading_arguments(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    require_extra("websockets", "serve")
    if args.max_sessions < 1 or args.max_message_bytes < 1 or not 0 <= args.port < 2**16:
        raise InputError(
            "--max-sessions and --max-message-bytes must be at least 1, and --port from 0 to 65535."
        )
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_serve(args))


async def _serve(args: Namespace) -> None:
    from slt_fairseq.serve.server import CaptionServer, Limits

    translator = Translator.load(args.checkpoint, args.device, **reading_options(args))
    spec, extractor = translator.spec, translator.reader.extractor
    policy = chosen_policy(args) or ("waitk:3" if spec.simultaneous else None)
    new_stream = partial(
        translator.stream,
        None,
        policy,
        args.beam,
        args.lenpen,
        True if spec.sentence_finder else None,
    )
    new_stream()  # refuse bad settings, and load the frame encoder, before anyone connects
    if extractor and extractor.kind != "pose":
        translator.reader.feature_stream()
    else:
        print("This model was not trained on video, so only /features works, and not the page.")
    if not spec.sentence_finder:
        print("Each session is one sentence. For more, run `slt endless` on the checkpoint first.")
    limits = Limits(args.max_sessions, args.max_message_bytes)
    server = await CaptionServer(
        translator, new_stream, limits, {args.host, *args.allow_host}
    ).start(args.host, args.port)
    host = f"[{args.host}]" if ":" in args.host else args.host
    print(
        f"Live captions at http://{host}:{next(iter(server.sockets)).getsockname()[1]}/", flush=True
    )
    await server.serve_forever()
