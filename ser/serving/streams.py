"""One WebSocket of live audio: samples in, and each segment out as it ends."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from ser.errors import SerError
from ser.prediction.live import LiveStream
from ser.prediction.results import Segment
from ser.serving.admission import Patience
from ser.serving.cores import Job

END = "end"
"""The text frame that says that the audio has ended."""
PROTOCOL = "ser"
"""A browser that offers the token as a subprotocol needs to hear one back."""
LARGEST_FRAME_BYTES = 8 * 10**6
STEP_SECONDS = 2
"""The most audio in one step. With as much waiting, the socket is left unread: back-pressure."""
AHEAD_SECONDS = 5
"""Audio further ahead of the clock is a recording, and waits its turn like an upload."""
LONGEST_REASON_BYTES = 123


class Stream:
    def __init__(
        self, socket: WebSocket, live: LiveStream, job: Job, rate: int, idle_seconds: float
    ) -> None:
        self._socket, self._live, self._job = socket, live, job
        self._bytes_a_second, self._idle_seconds = 2 * rate, idle_seconds
        self._waiting, self._wanted_bytes, self._has_ended = bytearray(), 1, False
        self._has_news, self._has_room = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        offered = self._socket.scope.get("subprotocols", ())
        await self._socket.accept(PROTOCOL if PROTOCOL in offered else None)
        tasks = [asyncio.create_task(self._receive()), asyncio.create_task(self._label())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._job.is_dropped = True
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(WebSocketDisconnect, TimeoutError):
            code, reason = _ending(done.pop())
            await asyncio.wait_for(self._socket.close(code, _fitted(reason)), self._idle_seconds)

    async def _receive(self) -> None:
        patience = Patience(self._idle_seconds)
        while not self._has_ended:
            if (samples := _samples(await patience.wait(self._socket.receive()))) is None:
                self._has_ended = True
            else:
                self._waiting += samples
                patience.earn(len(samples))
            if self._has_ended or len(self._waiting) >= self._wanted_bytes:
                self._has_news.set()
            while len(self._waiting) > STEP_SECONDS * self._bytes_a_second:
                self._has_room.clear()
                await self._has_room.wait()
        _samples(await self._socket.receive())
        raise SerError(f"Nothing may follow `{END}`. Open another stream.")

    async def _label(self) -> None:
        began, seconds = time.monotonic(), 0.0
        while self._waiting or not self._has_ended:
            if len(self._waiting) < self._wanted_bytes and not self._has_ended:
                self._has_news.clear()
                await self._has_news.wait()
                continue
            samples = bytes(self._waiting[: STEP_SECONDS * self._bytes_a_second])
            del self._waiting[: len(samples)]
            self._has_room.set()
            seconds += len(samples) / self._bytes_a_second
            self._job.is_live = seconds < time.monotonic() - began + AHEAD_SECONDS
            await self._send(self._live.feed, samples)
            # Frames gather until one could end a segment: a step each would double the work.
            lacking = min(self._live.lacking_seconds, STEP_SECONDS)
            self._wanted_bytes = max(1, int(lacking * self._bytes_a_second))
        await self._send(self._live.close)

    async def _send(self, step: Callable[..., list[Segment]], *arguments: bytes) -> None:
        for segment in await asyncio.wrap_future(self._job.submit(step, *arguments)):
            async with asyncio.timeout(self._idle_seconds):
                await self._socket.send_text(json.dumps(segment.as_json()))


def _samples(message: Any) -> bytes | None:
    """A frame's samples, or None at the end of the audio."""
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if message.get("bytes") is None and message["text"].strip().lower() != END:
        raise SerError(f"Send 16-bit mono samples as binary frames, and then the text `{END}`.")
    return message.get("bytes")


def _ending(task: asyncio.Task[None]) -> tuple[int, str]:
    """The close code and its reason, from the task that ended first."""
    try:
        task.result()
    except SerError as error:
        return status.WS_1003_UNSUPPORTED_DATA, str(error)
    except TimeoutError:
        return status.WS_1008_POLICY_VIOLATION, "Idle for too long. Send silence to stay connected."
    return status.WS_1000_NORMAL_CLOSURE, ""


def _fitted(reason: str) -> str:
    """The whole sentences that a close frame has room for."""
    start = reason.encode()[:LONGEST_REASON_BYTES].decode(errors="ignore")
    return start[: start.rfind(".") + 1] or start
