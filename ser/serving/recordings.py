"""Labelling an upload, for as long as its client waits."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ser.audio import RATE, containers, sources
from ser.corpora.synthetic import speak
from ser.prediction.model import Model
from ser.serving.cores import Cores, Dropped, Job
from ser.serving.settings import Limits
from ser.serving.uploads import Upload

MOST_CHANNELS = 8
"""To be told apart: each is compared with each other, in a step that cannot give way."""


class Recordings:
    def __init__(self, model: Model, cores: Cores, limits: Limits) -> None:
        self._model, self._cores, self._minutes = model, cores, limits.minutes
        self._threads = ThreadPoolExecutor(limits.requests, "request")

    def warm_up(self) -> None:
        """Label a voice on each core, so that no request waits for a library or a network."""

        def label(take: int) -> None:
            with Job(self._cores).turns():
                self._model.predict(speak("neutral", 0, take), RATE)

        list(self._threads.map(label, range(self._cores.count)))

    async def answer(self, request: Request, upload: Upload, options: dict[str, Any]) -> Response:
        job = Job(self._cores)
        working = asyncio.wrap_future(self._threads.submit(self._answer, job, upload, options))
        # After the body, all that can come from a client is that it has gone.
        leaving: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            job.is_dropped = True
            # The upload and its place are held until the work has really stopped.
            await asyncio.wait([working])
        return working.result()

    def _answer(self, job: Job, upload: Upload, options: dict[str, Any]) -> Response:
        with suppress(Dropped), job.turns():
            self._check_size(job, upload, is_mixed=options.get("channels") == "mix")
            prediction = self._model.predict(upload, **options)
            return JSONResponse(replace(prediction, path=upload.name or None).as_json())
        return Response(status_code=503)  # Nobody is left to read it.

    def _check_size(self, job: Job, upload: Upload, *, is_mixed: bool) -> None:
        """Decode it once before the model hears any: headers lie, and silence takes few bytes."""
        name, seconds = sources.name_of(upload), 0.0
        for stretch in containers.stretches(upload, name, []):
            job.give_way()
            seconds += stretch.seconds
            if round(seconds, 3) > 60 * self._minutes:
                raise HTTPException(
                    413,
                    f"{name} lasts over {self._minutes} min. Cut it, "
                    "or start the server with a higher --max-minutes.",
                )
            if not is_mixed and stretch.frame and stretch.frame.layout.nb_channels > MOST_CHANNELS:
                message = f"{name} has over {MOST_CHANNELS} channels. Send fewer, or channels=mix."
                raise HTTPException(413, message)
        upload.seek(0)
