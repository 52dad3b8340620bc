"""What a recording's channels become: their mix, or a clean track for each speaker."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Literal

import numpy as np

from ser.audio import channels, crosstalk
from ser.audio.decoding import ALL
from ser.audio.excerpts import Excerpt, excerpts
from ser.audio.sources import Reader

Mode = Literal["auto", "split", "mix"]
LIVE_STEP, LIVE_AHEAD = 8, 16
"""In frames of 32 ms. The step is for each channel, since more channels cost far more work."""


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
    leaks = crosstalk.with_filters(_leaks(comparison, rows), heard(rows), {})
    return Apart(read, count, [row + 1 for row in rows], leaks)


def live_tracks(blocks: Iterable[np.ndarray], count: int) -> Iterator[np.ndarray]:
    """`Apart.blocks` for audio that is read once: the crosstalk is learnt as it comes."""
    comparison, rows = channels.Comparison(count), range(count)
    sums: dict[tuple[int, int], np.ndarray] = {}
    for excerpt in excerpts(blocks, count, rows, LIVE_STEP * count, LIVE_AHEAD):
        # Looking ahead, a speaker's leak is known before their first word is given out.
        ahead = Excerpt(excerpt.samples, slice(excerpt.core.start, None))
        comparison.add(ahead)
        leaks = crosstalk.with_filters(_leaks(comparison, rows), [ahead], sums)
        yield crosstalk.removed(excerpt, leaks)


def _leaks(comparison: channels.Comparison, rows: Sequence[int]) -> list[crosstalk.Leak]:
    pairs = permutations(range(len(rows)), 2)
    return [crosstalk.Leak(*pair, comparison.leak(*(rows[at] for at in pair))) for pair in pairs]
