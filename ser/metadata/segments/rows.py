"""What every source of segments comes down to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class OwnSegment(NamedTuple):
    """In seconds. The channel is counted from 1."""

    start: float
    end: float
    speaker: str | None = None
    channel: int | None = None


@dataclass(frozen=True)
class Listing:
    """A source's segments, by the name that it gives their recording, or under "" for none."""

    segments: dict[str, list[OwnSegment]]
    notes: list[str] = field(default_factory=list)
    """What was guessed."""


class Assigned(NamedTuple):
    """One recording's segments in order of time, or the `error` that says why it has none."""

    segments: Sequence[OwnSegment] = ()
    notes: Sequence[str] = ()
    error: str | None = None


class Assignment(dict[str, Assigned]):
    """By the name that messages give each recording."""

    def __missing__(self, name: str) -> Assigned:
        return Assigned(error=f"{name} appeared after the segments were read. Run again.")


Length = Callable[[], float]
Lengths = Callable[[list[str]], dict[str, Length]]
"""From a source's names, to a way of measuring each recording among them that is to be labelled."""
