"""The server: who may connect, how much they may send, and saying so when it falls behind."""

import asyncio
import ipaddress
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from importlib import resources
from urllib.parse import urlsplit

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from slt_fairseq.common.errors import InputError
from slt_fairseq.inference.translator import Stream, Translator
from slt_fairseq.serve.captions import Captions

_FILES = {"/": ("index.html", "text/html"), "/captions.js": ("captions.js", "text/javascript")}
_POLICY = "default-src 'self'; style-src 'unsafe-inline'; media-src blob:; img-src data:; frame-ancestors 'none'"
_BEHIND_MS = 1000


@dataclass(frozen=True)
class Limits:
    sessions: int = 8
    message_bytes: int = 2**20
    idle_seconds: float = 120


class CaptionServer:
    def __init__(
        self,
        translator: Translator,
        new_stream: Callable[[], Stream],
        limits: Limits,
        names: set[str],
    ) -> None:
        """`names` are the host names that it answers to, besides localhost and plain addresses."""
        self._translator, self._new_stream, self._limits = translator, new_stream, limits
        self._names = {"localhost", *(name.lower() for name in names)}
        self._sessions = 0

    async def start(self, host: str, port: int) -> Server:
        # Past two waiting messages the socket is no longer read, so a fast sender is held back and nothing piles up.
        # That also holds back its pongs, so silence is timed by the session and not by pings.
        return await serve(
            self._session,
            host,
            port,
            process_request=self._screen,
            max_size=self._limits.message_bytes,
            max_queue=2,
            compression=None,
            ping_timeout=None,
            server_header=None,
        )

    def _screen(self, connection: ServerConnection, request: Request) -> Response | None:
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or not self._is_ours(hosts[0]):
            return connection.respond(
                HTTPStatus.FORBIDDEN, "Unknown host name. Start the server with --allow-host.\n"
            )
        if any(origin not in (f"http://{hosts[0]}", f"https://{hosts[0]}") for origin in origins):
            return connection.respond(
                HTTPStatus.FORBIDDEN, "Pages from other origins may not connect.\n"
            )
        path = request.path.partition("?")[0]
        if path in ("/features", "/video"):
            return None
        if path not in _FILES:
            return connection.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        name, kind = _FILES[path]
        response = connection.respond(
            HTTPStatus.OK, resources.files(__package__).joinpath(name).read_text("utf-8")
        )
        del response.headers["Content-Type"]
        response.headers.update(
            {"Content-Type": f"{kind}; charset=utf-8", "Content-Security-Policy": _POLICY}
        )
        return response

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, and would then be its own origin."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    async def _session(self, connection: ServerConnection) -> None:
        assert connection.request is not None
        self._sessions += 1
        try:
            if self._sessions > self._limits.sessions:
                await _refuse(
                    connection,
                    CloseCode.TRY_AGAIN_LATER,
                    f"all {self._limits.sessions} sessions are in use.",
                )
                return
            pictures = connection.request.path.startswith("/video")
            await self._converse(connection, Captions(self._translator, self._new_stream, pictures))
        except InputError as error:
            await _refuse(connection, CloseCode.POLICY_VIOLATION, str(error))
        except asyncio.TimeoutError:
            await _refuse(
                connection,
                CloseCode.GOING_AWAY,
                f"nothing arrived for {self._limits.idle_seconds:g} s.",
            )
        except ConnectionClosed:
            pass
        finally:
            self._sessions -= 1

    async def _converse(self, connection: ServerConnection, captions: Captions) -> None:
        await connection.send(json.dumps(captions.greeting()))
        debt_ms = 0.0  # how much longer the work has taken than the signing it was spent on
        while not captions.finished:
            message = await asyncio.wait_for(connection.recv(), self._limits.idle_seconds)
            started, read_ms = time.monotonic(), captions.read_ms
            answer = await asyncio.to_thread(captions.answer, message)
            debt_ms = max(
                0.0, debt_ms + 1000 * (time.monotonic() - started) - (captions.read_ms - read_ms)
            )
            sending = connection.send(
                json.dumps({**answer, "behind": debt_ms > _BEHIND_MS}, ensure_ascii=False)
            )
            await asyncio.wait_for(sending, self._limits.idle_seconds)


async def _refuse(connection: ServerConnection, code: CloseCode, reason: str) -> None:
    try:
        await asyncio.wait_for(connection.send(json.dumps({"type": "error", "message": reason})), 1)
        await connection.close(code)
    except (ConnectionClosed, asyncio.TimeoutError):
        pass
