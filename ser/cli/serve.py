import signal
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from ser.cli.options import ModelName
from ser.errors import SerError
from ser.serving.settings import Limits

EXTRA = ("fastapi", "python_multipart", "uvicorn", "websockets")


def serve(
    model: ModelName = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token_file: Annotated[
        Path | None, Option(help="Holds the token that clients must send. [default: $SER_TOKEN]")
    ] = None,
    max_megabytes: Annotated[int, Option(min=1, help="Of an upload.")] = Limits.megabytes,
    max_minutes: Annotated[int, Option(min=1, help="Of a recording.")] = Limits.minutes,
    max_requests: Annotated[int, Option(min=1, help="Uploads at a time.")] = Limits.requests,
    max_streams: Annotated[int, Option(min=0, help="Live streams at a time.")] = Limits.streams,
) -> None:
    """Label recordings and live audio over HTTP, and on a page."""
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise SerError(
            f"`ser serve` needs the extra `serve`, and {missing[0]} is not installed. "
            "In a checkout of ser, run: pip install '.[serve]'"
        )
    from ser.serving import access, server

    limits = Limits(max_megabytes, max_minutes, max_requests, max_streams)
    token = access.read_token(token_file)
    # uvicorn stops in good order on either signal, and then raises it again.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with server.listening_socket(host, port, token) as listener, suppress(KeyboardInterrupt):
        from ser.bundle.locate import default_bundle
        from ser.prediction.model import Model
        from ser.serving.app import make_app

        app = make_app(Model(model or default_bundle()), limits, token)
        asking = ", and asking for the token" if token else ""
        print(f"Serving at {server.url_of(listener)}{asking}. Ctrl-C stops it.", flush=True)
        server.make_server(app, limits).run([listener])
