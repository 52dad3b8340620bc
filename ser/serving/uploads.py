"""Reading a form with a recording into memory, within the limits."""

import io
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import PureWindowsPath
from typing import cast

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from ser.core.text import printable
from ser.serving.admission import Patience, Places, busy
from ser.serving.settings import Limits

MEGABYTE = 10**6
FORM_BYTES = 2**14
"""An allowance for the form around the file."""
SMALL_BYTES = 4 * MEGABYTE
"""Uploads up to this size are let in however much memory the large ones hold."""
MOST_FIELDS, LONGEST_NAME = 32, 200
HOW = "Send the recording's bytes as the form field `file`, as in: curl -F file=@call.wav"


class Upload(io.BufferedReader):
    """Its name is only for messages and for its suffix. Nothing opens it."""

    name = ""


class _Parser(MultiPartParser):
    spool_max_size = sys.maxsize  # So that no audio reaches the disk.


class Uploads:
    def __init__(self, limits: Limits) -> None:
        self.places = Places(limits.requests, "requests")
        self._limits, self._largest = limits, limits.megabytes * MEGABYTE + FORM_BYTES
        self._held: dict[int, int] = {}

    @asynccontextmanager
    async def received(self, request: Request) -> AsyncIterator[tuple[Upload, FormData]]:
        """The recording and its form. They hold a place and memory until the block ends."""
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise HTTPException(415, f"The request is not multipart/form-data. {HOW}")
        self._check_room(request, int(request.headers.get("content-length", 0)))
        with self.places.one():
            form = FormData()
            try:
                form = await self._form(request)
                yield _recording(form), form
            finally:
                del self._held[id(request)]
                await form.close()

    async def _form(self, request: Request) -> FormData:
        self._held[id(request)] = 0
        try:
            async with aclosing(self._body(request)) as body:
                sizes = {"max_files": 1, "max_fields": MOST_FIELDS, "max_part_size": FORM_BYTES}
                return await _Parser(request.headers, body, **sizes).parse()
        except MultiPartException as error:
            raise HTTPException(400, f"The form cannot be read. {error.message} {HOW}") from error
        except TimeoutError as error:
            message = "The upload stalled, or came too slowly. Send it again."
            raise HTTPException(408, message, {"Connection": "close"}) from error

    async def _body(self, request: Request) -> AsyncGenerator[bytes, None]:
        """A chunked upload declares no size, so the bytes are counted as they come."""
        chunks, patience = request.stream(), Patience(self._limits.idle_seconds)
        while (chunk := await patience.wait(anext(chunks, None))) is not None:
            patience.earn(len(chunk))
            self._held[id(request)] += len(chunk)
            self._check_room(request, self._held[id(request)])
            yield chunk

    def _check_room(self, request: Request, size: int) -> None:
        if size > self._largest:
            raise HTTPException(
                413,
                f"The upload is over {self._limits.megabytes} MB. Compress or cut it, "
                "or start the server with a higher --max-megabytes.",
            )
        others = sum(self._held.values()) - self._held.get(id(request), 0)
        if size > SMALL_BYTES and others + size > 2 * self._largest:
            raise busy("other large uploads fill its memory")


def _recording(form: FormData) -> Upload:
    given = form.get("file")
    if isinstance(given, str):
        raise HTTPException(422, f"`file` is text, and ser opens no path or address. {HOW}")
    if not isinstance(given, UploadFile):
        raise HTTPException(422, f"The form has no file named `file`. {HOW}")
    given.file.seek(0)
    upload = Upload(cast(io.BytesIO, given.file))
    upload.name = printable(PureWindowsPath(given.filename or "").name[-LONGEST_NAME:])
    return upload
