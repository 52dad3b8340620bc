"""What a recording's channels become: their mix, or a clean track for each speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Literal

import numpy as np

from ser.audio import channels, crosstalk
from ser.audio.decoding import ALL
from ser.audio.excerpts import Excerpt, excerpts
from ser.audio.sources import Reader

Mode = Literal["auto", "split", "mix"]


@dataclass(frozen=True)
class Apart:
    """Some of a recording's `count` channels, counted from 1, each without the others' voices."""

    read: Reader
    count: int
    channels: list[int]
    leaks: list[crosstalk.Leak]

    def blocks(self, notes: list[str] | None = None) -> Iterator[np.ndarray]:
        """A few seconds at a time, with a row for each channel."""
        rows = [channel - 1 for channel in self.channels]
        for excerpt in excerpts(self.read(ALL, notes), self.count, rows):
            yield crosstalk.removed(excerpt, self.leaks)


def apart(read: Reader, count: int, wanted: Sequence[int] = ()) -> Apart | None:
    """The `wanted` channels, and any that hold different speakers. None if there are neither.

    The whole recording decides, since a call may start with minutes of music or of one voice.
    """

    def heard(rows: Sequence[int] = range(count)) -> Iterator[Excerpt]:
        return excerpts(read(ALL, None), count, rows)

    if not wanted and not channels.may_differ(heard(), count):
        return None
    comparison = channels.compare(heard(), count)
    rows = sorted({*comparison.speakers(), *(channel - 1 for channel in wanted)})
    if not rows:
        return None
    pairs = permutations(range(len(rows)), 2)
    leaks = [crosstalk.Leak(*pair, comparison.leak(*(rows[at] for at in pair))) for pair in pairs]
    leaks = crosstalk.with_filters(leaks, heard(rows))
    return Apart(read, count, [row + 1 for row in rows], leaks)
