"""A range of a file's bytes."""

import os
import re
from dataclasses import dataclass, field
from typing import IO

SEARCH_BYTES = 2**16
LONGEST_MATCH = 32


@dataclass
class Window:
    """Sliced like bytes, and read by FFmpeg like a file of its own."""

    file: IO[bytes]
    start: int
    size: int
    # FFmpeg knows a few formats by their extension alone.
    name: str
    position: int = field(default=0, init=False)

    def __getitem__(self, span: slice) -> bytes:
        first, last, _ = span.indices(self.size)
        self.file.seek(self.start + first)
        return self.file.read(max(0, last - first))

    def cut(self, first: int, last: int | None = None) -> "Window":
        first, last, _ = slice(first, last).indices(self.size)
        return Window(self.file, self.start + first, max(0, last - first), self.name)

    def search(self, pattern: re.Pattern[bytes], first: int) -> int:
        """Where the next match starts, or else the window's size."""
        for at in range(first, self.size, SEARCH_BYTES):
            if found := pattern.search(self[at : at + SEARCH_BYTES + LONGEST_MATCH]):
                return at + found.start()
        return self.size

    def rfind(self, wanted: bytes) -> int:
        """Where the last match starts, or else 0."""
        for at in reversed(range(0, self.size, SEARCH_BYTES)):
            if (found := self[at : at + SEARCH_BYTES + len(wanted)].rfind(wanted)) >= 0:
                return at + found
        return 0

    def read(self, count: int) -> bytes:
        data = self[self.position : self.position + count]
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self.position, self.size)[whence]
        if target < 0:
            return -1  # FFmpeg's own way to refuse. An exception could not pass through it.
        self.position = target
        return target

    def tell(self) -> int:
        return self.position
