"""The caption server, as `slt serve` runs it."""

import asyncio
import contextlib
import json
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from slt_fairseq.common.errors import InputError
from slt_fairseq.evaluation.outputs import streaming
from slt_fairseq.inference.translator import Translator
from slt_fairseq.serve import answers, files, live, subtitles
from slt_fairseq.serve.guards import Door
from slt_fairseq.serve.link import Limits, Link
from slt_fairseq.serve.model import ServedModel

logger = logging.getLogger(__name__)

_CONVERSATIONS = {
    "/features": live.converse,
    "/video": live.converse,
    "/file": files.converse,
    "/subtitles": subtitles.converse,
}


class CaptionServer:
    """Serves the captions page and its WebSockets for one model.

    names: the host names that it answers to, besides localhost and plain addresses.
    `endless` and `decoding` are as for `Translator.translate`, but a simultaneous model streams
    by its own policy unless they name another.
    """

    def __init__(
        self,
        translator: Translator,
        limits: Limits | None = None,
        names: Iterable[str] = (),
        endless: bool | None = None,
        **decoding: Any,
    ) -> None:
        translator.spec.require_signing("the server")
        self._model = ServedModel(translator, streaming(translator.spec, decoding), endless)
        self._limits = limits or Limits()
        self._names = names
        self._sessions: Counter[bool] = Counter()  # by whether they run the model
        self._model.new_stream()  # refuses bad settings before anyone connects
        self.notices = _notices(self._model)

    def run(
        self,
        host: str = "127.0.0.1",
        port: int = 8765,
        announce: Callable[[str], object] = logger.info,
    ) -> None:
        """Serve until Ctrl-C. `announce` gets the page's address once it can be opened."""
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(self._serve_forever(host, port, announce))

    async def start(self, host: str, port: int) -> Server:
        """Listen within a running event loop."""
        if not 0 <= port < 2**16:
            raise InputError(f"--port must be from 0 to 65535, not {port}.")
        # Past two waiting messages the socket is not read, so a fast sender is held back. So are
        # its pongs, and the session times silence itself. Pings only show that a client has gone.
        return await serve(
            self._session,
            host,
            port,
            process_request=Door(_CONVERSATIONS, [host, *self._names]),
            max_size=self._limits.message_bytes,
            max_queue=2,
            compression=None,
            ping_interval=1,
            ping_timeout=None,
            close_timeout=1,
            server_header=None,
        )

    async def _serve_forever(self, host: str, port: int, announce: Callable[[str], object]) -> None:
        server = await self.start(host, port)
        port = next(iter(server.sockets)).getsockname()[1]
        shown = f"[{host}]" if ":" in host else host
        announce(f"http://{shown}:{port}/")
        await asyncio.Future()  # unlike serve_forever, this waits for no client when cancelled

    async def _session(self, connection: ServerConnection) -> None:
        link = Link(connection, self._limits)
        runs_model = link.path != "/subtitles"  # a full server still lets its users save
        self._sessions[runs_model] += 1
        try:
            if self._sessions[runs_model] > self._limits.sessions:
                cause = f"all {self._limits.sessions} sessions are in use."
                advice = "Try again later, or start the server with a higher --max-sessions."
                await _refuse(connection, CloseCode.TRY_AGAIN_LATER, cause, advice)
                return
            await _while_connected(connection, _CONVERSATIONS[link.path](link, self._model))
        except InputError as error:
            await _refuse(connection, CloseCode.POLICY_VIOLATION, error)
        except asyncio.TimeoutError:
            cause = f"nothing arrived for {self._limits.idle_seconds:g} s."
            await _refuse(connection, CloseCode.GOING_AWAY, cause, "Start again.")
        except ConnectionClosed:
            pass
        finally:
            link.close()
            self._sessions[runs_model] -= 1


def _notices(model: ServedModel) -> list[str]:
    """What the model cannot do. This also loads its extractor, which can take seconds."""
    notices = []
    if model.reads_video:
        model.translator.reader.feature_stream()
    else:
        notices.append("This model does not read video, so /features works but not the page.")
    if model.translator.spec.sentence_finder is None:
        notices.append("Each session is one sentence. For more, run `slt endless` on the model.")
    return notices


async def _while_connected(connection: ServerConnection, conversation: Awaitable[None]) -> None:
    """Give up the work as soon as nobody waits for it."""
    talking = asyncio.ensure_future(conversation)
    closing = asyncio.ensure_future(connection.wait_closed())
    try:
        await asyncio.wait([talking, closing], return_when=asyncio.FIRST_COMPLETED)
        if talking.done():
            talking.result()
    finally:
        talking.cancel()
        closing.cancel()
        await asyncio.gather(talking, closing, return_exceptions=True)


async def _refuse(
    connection: ServerConnection, code: CloseCode, cause: object, advice: str | None = None
) -> None:
    with contextlib.suppress(ConnectionClosed, asyncio.TimeoutError):
        await asyncio.wait_for(connection.send(json.dumps(answers.error(cause, advice))), 1)
        await connection.close(code)
