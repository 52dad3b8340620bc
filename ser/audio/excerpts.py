"""A recording's channels side by side, a few seconds at a time, with some context around."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ser.audio.cues import FRAME, without_rumble
from ser.audio.speech import near

# In frames of 32 ms.
CORE, CONTEXT = 640, 64
LONGEST_ECHO = 17
"""Echo on a long line comes back within about half a second."""


@dataclass(frozen=True)
class Excerpt:
    """`samples` has a row for each channel. The excerpts' `core` frames tile the recording."""

    samples: np.ndarray
    core: slice

    @cached_property
    def power(self) -> np.ndarray:
        return np.stack([frame_power(row) for row in self.samples])

    @cached_property
    def peak(self) -> np.ndarray:
        """The greatest power within an echo's reach, so that a delay hardly changes it."""
        return np.stack([near(row, LONGEST_ECHO) for row in self.power])

    @cached_property
    def in_core(self) -> np.ndarray:
        flags = np.zeros(self.power.shape[1], bool)
        flags[self.core] = True
        return flags


def excerpts(
    blocks: Iterable[np.ndarray],
    count: int,
    rows: Sequence[int],
    core: int = CORE,
    ahead: int = CONTEXT,
) -> Iterator[Excerpt]:
    """Some `rows` of the `count` channels that the decoder gives side by side."""
    held, before = np.zeros((len(rows), 0), np.float32), 0
    for block in blocks:
        columns = np.broadcast_to(block.reshape(len(block), -1), (len(block), count))
        held = np.hstack([held, columns.T[list(rows)]])
        while held.shape[1] > (end := (before + core + ahead) * FRAME):
            yield Excerpt(held[:, :end], slice(before, before + core))
            dropped = max(0, before + core - CONTEXT)
            held, before = held[:, dropped * FRAME :], before + core - dropped
    yield Excerpt(held, slice(before, -(-held.shape[1] // FRAME)))


def frame_power(samples: np.ndarray) -> np.ndarray:
    squares = without_rumble(samples.astype(np.float64)) ** 2
    return np.pad(squares, (0, -len(squares) % FRAME)).reshape(-1, FRAME).mean(axis=1) + 1e-30
