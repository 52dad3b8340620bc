"""Puts decoded sound at the times that a player shows."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import av

from ser.audio import losses

# Timestamps in sound files stray this far with nothing missing.
JITTER_SECONDS = 0.1
# One spoiled timestamp is no jump: the sound after it must agree with it for this long.
CONFIRM_SECONDS = 2.0
LONGEST_OVERLAP, OVERLAP_SHARE = 0.5, 0.02
# A longer step in a broadcast or a picture is a restart of its clock.
LONGEST_STEP = 60.0
PICTURE_REACH = 10.0
# The silence that timestamps may call for, beyond the length of the picture or sound itself.
SPARE_SILENCE = 600.0


@dataclass(slots=True)
class Stretch:
    """A decoded frame or, without one, silence. `loss` says why there is none."""

    seconds: float
    frame: av.AudioFrame | None = None
    time: float | None = None
    loss: str = ""


class Picture:
    """How far a video's picture has played, across restarts of its timestamps."""

    def __init__(self, origin: float) -> None:
        self.time: float | None = None
        self.played = 0.0
        self._origin = origin
        self._frame_seconds = 0.0

    def show(self, time: float) -> None:
        step = time - (self._origin if self.time is None else self.time)
        # Frames are stored out of order, so small steps back are ordinary.
        if -1 < step <= LONGEST_STEP:
            self._frame_seconds = abs(step)
            self.played += step
        else:
            self.played += self._frame_seconds
        self.time = time

    def place_of(self, time: float) -> float | None:
        """A timestamp on the player's clock, if the picture is near it."""
        if self.time is None or abs(time - self.time) > PICTURE_REACH:
            return None
        return self.played + time - self.time


class Clock:
    """Follows one track's timestamps. `zero` is the timestamp at which the player starts."""

    def __init__(self, zero: float, picture: Picture, jitter: float, restarts: bool) -> None:
        self._zero, self._picture, self._jitter, self._restarts = zero, picture, jitter, restarts
        self._position = self._silence = self._left_out = 0.0

    def place(self, stretches: Iterable[Stretch]) -> Iterator[Stretch]:
        """The same stretches, with silence where the timestamps leave room."""
        rest, held = iter(stretches), deque[Stretch]()
        while stretch := held.popleft() if held else next(rest, None):
            step = self._step(stretch, self._position)
            if abs(step) > self._jitter and self._lasts(stretch, held, rest):
                if not self._is_overlap(step):
                    yield from self._jump(step)
                elif stretch.seconds <= -2 * step:
                    self._left_out += stretch.seconds
                    yield Stretch(stretch.seconds, loss=losses.OVERLAP)
                    continue
            self._position += stretch.seconds
            yield stretch

    def _step(self, stretch: Stretch, position: float) -> float:
        return 0.0 if stretch.time is None else stretch.time - self._zero - position

    def _is_overlap(self, step: float) -> bool:
        """Whether to drop sound, to stay with the picture. The limit is for stuck timestamps."""
        affordable = self._left_out < LONGEST_OVERLAP + OVERLAP_SHARE * self._position
        return affordable and self._picture.time is not None and -LONGEST_OVERLAP <= step < 0

    def _lasts(self, first: Stretch, held: deque[Stretch], rest: Iterator[Stretch]) -> bool:
        """Read ahead, to see whether the timestamps stay away from where they were."""
        ahead, count = first.seconds, 0
        while ahead < CONFIRM_SECONDS:
            held.extend(islice(rest, int(count == len(held))))
            if count == len(held):
                break
            later = held[count]
            step = self._step(later, self._position + ahead)
            if later.time is not None and abs(step) <= self._jitter:
                return False
            ahead, count = ahead + later.seconds, count + 1
        return True

    def _jump(self, step: float) -> Iterator[Stretch]:
        time = self._zero + self._position + step
        spare = SPARE_SILENCE + max(self._picture.played, self._position - self._silence)
        if 0 < step <= spare - self._silence and not (self._restarts and step > LONGEST_STEP):
            gap = step
        else:
            gap = max(0.0, (self._picture.place_of(time) or 0.0) - self._position)
            if step > gap + PICTURE_REACH:
                yield Stretch(0.0, loss=losses.JUMP)
        if gap > self._jitter:
            # Nothing is missing before a late start.
            yield Stretch(gap, loss=losses.GAP if self._position else "")
            self._position += gap
            self._silence += gap
        self._zero = time - self._position
