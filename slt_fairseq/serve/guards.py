"""Who may connect, and the page's files."""

import ipaddress
from collections.abc import Collection, Iterable
from http import HTTPStatus
from importlib import resources
from urllib.parse import urlsplit

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_POLICY = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"


class Door:
    """Answers every request that is not for one of the WebSockets."""

    def __init__(self, socket_paths: Collection[str], names: Iterable[str]) -> None:
        """`names` are the host names that it answers to, besides localhost and plain addresses."""
        self._socket_paths = socket_paths
        self._names = {"localhost", *(name.lower() for name in names)}
        folder = resources.files(__package__).joinpath("page")
        self._files = {f"/{file.name}": file for file in folder.iterdir()}
        self._files["/"] = self._files["/index.html"]

    def __call__(self, connection: ServerConnection, request: Request) -> Response | None:
        hosts = request.headers.get_all("Host")
        if len(hosts) != 1 or not self._is_ours(hosts[0]):
            return connection.respond(
                HTTPStatus.FORBIDDEN, "Unknown host name. Start the server with --allow-host.\n"
            )
        own_origins = {f"http://{hosts[0]}", f"https://{hosts[0]}"}
        if not own_origins.issuperset(request.headers.get_all("Origin")):
            return connection.respond(
                HTTPStatus.FORBIDDEN, "Pages from other origins may not connect.\n"
            )
        path = request.path.partition("?")[0]
        if path in self._socket_paths:
            return None
        if path not in self._files:
            return connection.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        file = self._files[path]
        response = connection.respond(HTTPStatus.OK, file.read_text("utf-8"))
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = f"{_TYPES[file.name.split('.')[-1]]}; charset=utf-8"
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, and would then be its own origin."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
