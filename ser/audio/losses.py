"""What a recording lacks, and the sentences that say so."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ser.errors import SerError

DAMAGED = "is damaged: {amount} could not be read. Silence stands in for it."
DAMAGED_END = "is damaged at its end: about {amount} could not be read."
CUT_OFF = "is cut off or damaged: {amount} of it is missing."
CUT_OFF_SOMEWHERE = "is cut off, and does not say how much is missing."
GAP = "has gaps in its sound, {amount} in all. Silence stands in for them."
OVERLAP = "has sound that overlaps itself: {amount} of it was left out, to keep a player's times."
JUMP = "has timestamps that jump further than can be right. The sound was read straight on."
MADE_UP_LENGTH = "claims more length than it holds. All that it holds was read."
SHORT_LENGTH = "holds more sound than its header says. All of it was read."
TRAILING_DATA = "has data after its end that does not look like sound. It was not read."
SEVERAL_TRACKS = "has several sound tracks and no single default. Only one was read."
UNREAD = (DAMAGED, DAMAGED_END, CUT_OFF)
MEASURED = (*UNREAD, GAP, OVERLAP)
AGAIN = "Copy or export it again."


@dataclass(frozen=True)
class Loss:
    """One of the sentences above, and where it applies: by default, from `start` to the end."""

    kind: str
    start: float
    seconds: float = math.inf


def within(losses: Iterable[Loss], start: float, end: float) -> list[Loss]:
    """The share of each loss that lies between two times."""
    shares = (
        replace(loss, seconds=min(end, loss.start + loss.seconds) - max(start, loss.start))
        for loss in losses
    )
    return [share for share in shares if share.seconds > 0]


def total(losses: Iterable[Loss], *kinds: str) -> float:
    return sum(loss.seconds for loss in losses if loss.kind in kinds)


def check_mostly_whole(name: str, decoded: float, unread: float) -> None:
    if unread > decoded:
        raise SerError(
            f"{name} is damaged or cut off: only {_amount(decoded)} of about "
            f"{_amount(decoded + unread)} can be read. {AGAIN}"
        )


def sentences(name: str, losses: list[Loss]) -> list[str]:
    """One for each kind of loss."""
    kinds = dict.fromkeys(loss.kind for loss in losses)
    return [f"{name} {kind.format(amount=_amount(total(losses, kind)))}" for kind in kinds]


def _amount(seconds: float) -> str:
    return f"{seconds:.{3 if seconds < 0.1 else 2 if seconds < 10 else 1}f} s"
