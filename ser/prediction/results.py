"""What a prediction holds."""

from dataclasses import dataclass, field
from typing import Any

NO_SPEECH = "no speech"
UNFAMILIAR_AUDIO = (
    "unfamiliar audio, unlike the model's training data, gets less reliable answers, and any "
    "probabilities are softened: check the model on labelled clips with `ser score`, or train on "
    "recordings like these"
)


@dataclass(frozen=True)
class Vocabulary:
    """What a model can say: the names of its classes and of its ratings."""

    classes: list[str]
    ratings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Segment:
    """A stretch of speech in a recording, in seconds.

    It has a `channel`, counted from 1, where channels are labelled apart, and a `speaker` where
    the user's own segments name one. Those may overlap, and a silent one is "no speech".
    """

    start: float
    end: float
    label: str | None
    probabilities: dict[str, float]
    unfamiliar: bool = False
    ratings: dict[str, float] = field(default_factory=dict)
    rating_intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    channel: int | None = None
    speaker: str | None = None

    def as_json(self) -> dict[str, Any]:
        return _filled(vars(self), "start", "end", "label", "probabilities", "unfamiliar")


@dataclass(frozen=True)
class Summary:
    """All the speech of one speaker or channel. `shares` is the part of it that got each label."""

    channel: int | None
    speaker: str | None
    seconds: float
    label: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    ratings: dict[str, float] = field(default_factory=dict)
    rating_intervals: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Such as "agent", "channel 2" or "agent, channel 2"."""
        return party_name(self.channel, self.speaker)

    def as_json(self) -> dict[str, Any]:
        return _filled(vars(self), "seconds", "label", "probabilities")


@dataclass(frozen=True)
class Prediction:
    """`label` is the most probable class, or "no speech", or None where there is an `error`.

    A model of ratings alone gives speech no label. Each rating has a 90% interval.
    A recording that is long, or holds several utterances, also has `segments`.
    """

    path: str | None
    label: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)
    error: str | None = None
    marks: list[str] = field(default_factory=list)
    unfamiliar: bool = False
    """Whether any of it is unlike what the model was trained on."""

    ratings: dict[str, float] = field(default_factory=dict)
    rating_intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    duration: float | None = None
    """The recording's length in seconds."""

    speech: tuple[float, float] | None = None
    """Where its speech starts and ends."""

    summaries: list[Summary] = field(default_factory=list)
    """One for each speaker or channel, where the segments have any."""

    def as_json(self) -> dict[str, Any]:
        nested = {
            "segments": [segment.as_json() for segment in self.segments],
            "summaries": [summary.as_json() for summary in self.summaries],
        }
        return _filled(vars(self) | nested, "path", "label", "probabilities")


def party_name(channel: int | None, speaker: str | None) -> str:
    """What tables and pictures call a speaker or channel."""
    return ", ".join(filter(None, [speaker, f"channel {channel}" if channel else ""])) or "unnamed"


def _filled(fields: dict[str, Any], *always: str) -> dict[str, Any]:
    """Without what is empty, except for the fields that are `always` there."""
    return {key: value for key, value in fields.items() if value or key in always}
