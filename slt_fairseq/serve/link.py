"""One client's WebSocket, with the limits and the thread that its session works under."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

from websockets.asyncio.server import ServerConnection

from slt_fairseq.common.errors import InputError
from slt_fairseq.serve.answers import Message

Result = TypeVar("Result")


@dataclass(frozen=True)
class Limits:
    sessions: int = 8
    message_bytes: int = 2**20
    idle_seconds: float = 120

    def __post_init__(self) -> None:
        if self.sessions < 1 or self.message_bytes < 1:
            raise InputError("--max-sessions and --max-message-bytes must be at least 1.")


class Link:
    def __init__(self, connection: ServerConnection, limits: Limits) -> None:
        assert connection.request is not None
        address = urlsplit(connection.request.path)
        self.path = address.path
        self.wants_draft = "draft" in parse_qs(address.query, keep_blank_values=True)
        self.limits = limits
        self._connection = connection
        self._thread = ThreadPoolExecutor(1)  # its own, so that a slow client holds up no other

    async def send(self, message: Message) -> None:
        sending = self._connection.send(json.dumps(message))
        await asyncio.wait_for(sending, self.limits.idle_seconds)

    async def receive(self) -> str | bytes:
        return await asyncio.wait_for(self._connection.recv(), self.limits.idle_seconds)

    async def work(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function that takes time. It should be short, since it cannot be interrupted."""
        return await asyncio.wrap_future(self._thread.submit(function, *arguments))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def parsed(message: str | bytes) -> Message:
    """A text message's JSON object. Anything else gives an empty one."""
    try:
        value = json.loads(message) if isinstance(message, str) else None
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
