"""Who gets one of the server's places, and for how long a slow client may keep it."""

import asyncio
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.exceptions import HTTPException

RETRY_SECONDS = 2
SLOWEST_BYTES_A_SECOND = 4000


def busy(cause: str) -> HTTPException:
    message = f"The server is busy: {cause}. Try again shortly."
    return HTTPException(503, message, {"Retry-After": str(RETRY_SECONDS)})


@dataclass
class Places:
    """Only the event loop takes and counts them, so they need no lock."""

    most: int
    noun: str
    taken: int = 0

    @contextmanager
    def one(self) -> Iterator[None]:
        if self.taken >= self.most:
            raise busy(f"it takes {self.most} {self.noun} at a time")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


class Patience:
    """Waiting for a client uses it up, and audio earns it back, so a trickle runs out too."""

    def __init__(self, seconds: float) -> None:
        self._most = self._left = seconds

    async def wait[Result](self, client: Awaitable[Result]) -> Result:
        """Raises `TimeoutError` when none is left."""
        start = time.monotonic()
        async with asyncio.timeout(self._left):
            result = await client
        self._left -= time.monotonic() - start
        return result

    def earn(self, size: int) -> None:
        self._left = min(self._most, self._left + size / SLOWEST_BYTES_A_SECOND)
