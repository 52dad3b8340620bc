"""A recording on its way through a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ser.core.cache import Arrays
from ser.prediction.segmenting import Span

Party = tuple[int | None, str | None]
"""A channel and a speaker."""


@dataclass
class Turn:
    """A segment of one channel, or one of the user's, which may hold any number of utterances.

    `places` are theirs in the recording's `spans` and `outputs`.
    """

    start: float
    end: float
    channel: int | None = None
    speaker: str | None = None
    places: list[int] = field(default_factory=list)

    @property
    def party(self) -> Party:
        return self.channel, self.speaker


@dataclass
class Recording:
    """Where a recording's utterances lie, and the model's named outputs for each.

    With no `turns`, it is one sound, and its utterances alone decide whether it is a timeline.
    """

    path: str | None
    spans: list[Span] = field(default_factory=list)
    outputs: list[Arrays] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    samples: int = 0
    turns: list[Turn] = field(default_factory=list)
    channels: list[int] = field(default_factory=list)
    """Those that are labelled apart, with any speech or none."""

    def by_party(self) -> Iterator[tuple[Party, list[Turn]]]:
        """Each speaker's or channel's turns, by channel and then by who speaks first."""
        turns: dict[Party, list[Turn]] = {(channel, None): [] for channel in self.channels}
        for turn in self.turns:
            turns.setdefault(turn.party, []).append(turn)
        if set(turns) != {(None, None)}:
            yield from sorted(turns.items(), key=lambda item: item[0][0] or 0)
