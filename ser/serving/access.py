"""Who may call the server: programs on this machine or with the token, and its own page."""

import base64
import hmac
import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from ser.errors import SerError

TOKEN_VARIABLE = "SER_TOKEN"
SHORTEST_TOKEN = 16
MAKE_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
TOKEN_PROTOCOL = "bearer."
"""A browser cannot give a WebSocket headers, so the page offers the token as a subprotocol."""
PAGES = ("/", "/docs")
NEED_NO_TOKEN = (*PAGES, "/openapi.json", "/health")
PAGE_FILES = "/page/"
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host")


def read_token(file: Path | None) -> str | None:
    """The file's, or else the environment's. No message may quote it."""
    if file is None and not os.environ.get(TOKEN_VARIABLE):
        return None
    text = file.read_text("utf-8-sig", errors="replace") if file else os.environ[TOKEN_VARIABLE]
    if not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", token := text.strip()):
        raise SerError(
            f"{file or TOKEN_VARIABLE} must hold only the token: {SHORTEST_TOKEN} or more ASCII "
            f"characters with no space{', saved as UTF-8' if file else ''}. {MAKE_TOKEN}"
        )
    return token


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Access:
    token: str | None = field(repr=False)

    def check(self, call: HTTPConnection) -> None:
        """Raise the refusal, if this call gets one."""
        if not self.token and not _is_addressed_locally(call):
            raise HTTPException(
                403,
                "Without a token, this server answers only as localhost, and through no proxy. "
                f"Start it with {TOKEN_VARIABLE} set.",
            )
        if _is_from_another_site(call):
            raise HTTPException(
                403,
                "Other web sites may not call this server. "
                "A proxy must pass on the Host header, or set X-Forwarded-Host.",
            )
        path = call.scope["path"]
        is_open = path in NEED_NO_TOKEN or path.startswith(PAGE_FILES)
        if self.token and not is_open and not _has_token(call, self.token.encode()):
            message = "Send the server's token, in the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _is_addressed_locally(call: HTTPConnection) -> bool:
    """Against DNS rebinding: a site that points its own name at 127.0.0.1 still sends that name.

    Any port will do, as a tunnel may change it.
    """
    name = re.sub(r":\d+$", "", call.headers.get("host", "")).strip("[]").lower()
    is_proxied = any(header in call.headers for header in PROXY_HEADERS)
    return (name == "localhost" or is_loopback(name)) and not is_proxied


def _is_from_another_site(call: HTTPConnection) -> bool:
    """By the headers that a browser sets and a page cannot. Other clients send none."""
    headers = call.headers
    if site := headers.get("sec-fetch-site"):
        is_link = call.scope["path"] in PAGES and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not is_link
    if "origin" not in headers:
        return False
    hosts = [headers.get("host", ""), *headers.get("x-forwarded-host", "").split(",")]
    own = {f"{scheme}://{host.strip().lower()}" for scheme in ("http", "https") for host in hosts}
    return headers["origin"].lower() not in own


def _has_token(call: HTTPConnection, token: bytes) -> bool:
    scheme, _, given = call.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token):
        return True
    protocol = TOKEN_PROTOCOL.encode() + base64.urlsafe_b64encode(token).rstrip(b"=")
    offered = call.scope.get("subprotocols", ())
    return any(hmac.compare_digest(each.encode(errors="replace"), protocol) for each in offered)
