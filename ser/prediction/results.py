"""What a prediction holds."""

from dataclasses import dataclass, field

NO_SPEECH = "no speech"
UNFAMILIAR_AUDIO = (
    "unfamiliar audio, unlike the model's training data, has softened probabilities: check the "
    "model on labelled clips with `ser score`, or train on recordings like these"
)


@dataclass(frozen=True)
class Segment:
    """A stretch of speech in a recording, in seconds."""

    start: float
    end: float
    label: str
    probabilities: dict[str, float]
    unfamiliar: bool = False


@dataclass(frozen=True)
class Prediction:
    """`label` is the most probable class, or "no speech", or None where there is an `error`.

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
