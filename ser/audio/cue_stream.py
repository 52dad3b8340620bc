"""The cues of audio that is still arriving."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.audio import cues
from ser.audio.cues import FRAME, GAIN_REACH, REACH, RUMBLE_WINDOW, SILERO_LEVEL, Cues

RELEASE, MEMORY = GAIN_REACH + GAIN_REACH // 2, 150  # frames
REMEMBERED = 0.1
"""The share of the last 5 s's peak that stays in the level, so that a pause stays quiet."""


class CueStream:
    """Holds the latest samples and their cues, which are the same however the samples were cut.

    Each frame is measured once. It is levelled by the past alone, unlike in `cues.measure`, so its
    cues are known `REACH` samples after its end.
    """

    def __init__(self) -> None:
        self.length = 0
        self._silero, self._past_power = cues.Silero(), np.zeros(MEMORY)
        self._unmeasured: list[np.ndarray] = []
        # From frame `_first` on. The samples start `REACH` before it.
        self._first, self._samples = 0, np.zeros(0, np.float32)
        self._cues = Cues(np.zeros(0), np.zeros(0, np.float32), *np.zeros((2, 0), bool))
        self._padding = 0

    @property
    def frames(self) -> int:
        """How many can be measured."""
        return (self.length + self._padding - REACH) // FRAME

    def push(self, samples: np.ndarray) -> None:
        if not self.length:  # Padding with zeros would make a click of a DC offset.
            self._samples = np.full(REACH, samples[0])
        self._unmeasured.append(samples.copy())
        self.length += len(samples)

    def finish(self) -> None:
        """Complete the last frame."""
        self._padding = -self.length % FRAME + REACH
        last = [self._samples, *self._unmeasured][-1][-1]
        self._unmeasured.append(np.full(self._padding, last))

    def between(self, start: int, end: int) -> tuple[np.ndarray, Cues]:
        """The samples and the cues of these frames."""
        low, high = start - self._first, end - self._first
        if high > len(self._cues):
            self._samples = np.concatenate([self._samples, *self._unmeasured])
            self._unmeasured.clear()
            self._cues += self._measure(self._samples[len(self._cues) * FRAME :])
        samples = self._samples[REACH + low * FRAME : REACH + high * FRAME]
        return samples[: self.length - start * FRAME], self._cues[low:high]

    def forget(self, before: int) -> None:
        old, self._first = before - self._first, before
        self._samples, self._cues = self._samples[old * FRAME :], self._cues[old:]

    def _measure(self, padded: np.ndarray) -> Cues:
        windows, edge = cues.frame_windows(padded), RUMBLE_WINDOW // 2
        sound = cues.without_rumble(windows[:, REACH - edge : edge - REACH].astype(np.float64))
        power = (sound[:, edge:-edge] ** 2).mean(axis=1)
        levelled = windows - windows.mean(axis=1, keepdims=True)
        levelled *= (SILERO_LEVEL / self._levels(power)).astype(np.float32)[:, None]
        return cues.of_levelled(levelled.clip(-4, 4, out=levelled), power, self._silero)

    def _levels(self, power: np.ndarray) -> np.ndarray:
        """A level rises at once with the sound, and falls as `cues.measure`'s does."""
        joined = np.concatenate([self._past_power, power])
        self._past_power = joined[-MEMORY:]
        pasts = sliding_window_view(np.sqrt(joined), MEMORY + 1)
        peaks = np.maximum.accumulate(pasts[:, : -RELEASE - 2 : -1], axis=1)
        return peaks[:, -GAIN_REACH:].mean(axis=1) + REMEMBERED * pasts.max(axis=1) + 1e-30
