"""What a prediction holds."""

from dataclasses import dataclass, field
from typing import Any

NO_SPEECH = "no speech"
UNFAMILIAR_AUDIO = (
    "unfamiliar audio, unlike the model's training data, has softened probabilities: check the "
    "model on labelled clips with `ser score`, or train on recordings like these"
)


@dataclass(frozen=True)
class Vocabulary:
    """What a model can say: the names of its classes and of its ratings."""

    classes: list[str]
    ratings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Segment:
    """A stretch of speech in a recording, in seconds."""

    start: float
    end: float
    label: str | None
    probabilities: dict[str, float]
    unfamiliar: bool = False
    ratings: dict[str, float] = field(default_factory=dict)
    rating_intervals: dict[str, tuple[float, float]] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value or "rating" not in key}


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

    def as_json(self) -> dict[str, Any]:
        """Without what is empty, except that the path, label and probabilities are always there."""
        always = ("path", "label", "probabilities")
        fields = vars(self) | {"segments": [segment.as_json() for segment in self.segments]}
        return {key: value for key, value in fields.items() if value or key in always}
