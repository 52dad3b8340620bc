"""The listening socket, and uvicorn from its start to its end."""

import asyncio
import errno
import socket
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from ser.errors import SerError
from ser.serving.access import MAKE_TOKEN, TOKEN_VARIABLE, is_loopback
from ser.serving.settings import Limits
from ser.serving.streams import LARGEST_FRAME_BYTES

GRACE_SECONDS = 5
"""How long requests may take to finish once the server is told to stop. Docker allows ten."""


def listening_socket(host: str, port: int, token: str | None) -> socket.socket:
    """Taken before the model loads, so that a fault shows at once. Early clients wait in it."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not token and not is_loopback(str(address[0])):
            raise SerError(
                f"Other machines can reach {host}, so the server needs a token. "
                f"Put one in {TOKEN_VARIABLE}, or in a file named by --token-file. {MAKE_TOKEN}"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = (
                f"Port {port} is in use. Stop the program that has it, or give another --port."
            )
            raise SerError(message) from error
        cause = getattr(error, "strerror", None) or error
        raise SerError(f"Cannot listen on {host}, port {port}: {cause}.") from error
    # Otherwise an answer's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


def make_server(app: ASGIApp, limits: Limits) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=type("Connection", (_Connection,), {"idle_seconds": limits.idle_seconds}),
        ws="websockets-sansio",
        ws_max_size=LARGEST_FRAME_BYTES,
        ws_per_message_deflate=False,
        # A pong waits behind the audio that back-pressure holds. Dead streams end as idle ones.
        ws_ping_timeout=None,
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        # Nothing of a request is logged, so neither is a token or a file's name.
        access_log=False,
        log_level="warning",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


class _Connection(H11Protocol):
    """uvicorn waits for ever for a request's headers, and for the rest of a refused body."""

    idle_seconds: float

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._deadline = self._set_deadline()

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        self._deadline = self._set_deadline()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _set_deadline(self) -> asyncio.TimerHandle:
        return self.loop.call_later(self.idle_seconds, self._end_if_idle)

    def _end_if_idle(self) -> None:
        is_websocket = self not in self.connections
        if not is_websocket and (self.cycle is None or self.cycle.response_complete):
            self.transport.abort()
