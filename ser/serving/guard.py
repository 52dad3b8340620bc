"""What every call passes through: the check of who calls, and the form of each refusal."""

import asyncio
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ser.serving.access import Access
from ser.serving.admission import busy

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = [
    (b"content-security-policy", CONTENT_POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


async def refusal(call: HTTPConnection, error: Exception) -> Response:
    """Anything but an `HTTPException` is a `SerError`: a fault in the audio or the options."""
    if isinstance(error, HTTPException):
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
    return JSONResponse({"detail": str(error)}, 422)


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call, has_answered = HTTPConnection(scope), False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *HEADERS]
            await send(message)

        async def refuse(error: HTTPException) -> None:
            response = await refusal(call, error)
            await response(scope, receive, send_with_headers)

        try:
            self._access.check(call)
            with suppress(ClientDisconnect):
                await self._app(scope, receive, send_with_headers)
        except HTTPException as error:
            await refuse(error)
        except asyncio.CancelledError:  # By uvicorn, once it has waited long enough to stop.
            if not has_answered:
                await refuse(busy("it is stopping"))
