"""What a person should know of the model before trusting a label."""

import re
from dataclasses import dataclass

from ser.bundle.storage import CARD
from ser.evaluation.marks import MARKS, MEANINGS
from ser.prediction.model import Model
from ser.serving.settings import Limits

NO_CARD = f"Not known, as the model's {CARD} is missing or does not say."


@dataclass(frozen=True)
class Description:
    """The model, and what the server takes."""

    system: str
    classes: list[str]
    ratings: list[str]
    corpora: list[str]
    marks: list[str]
    scores: list[str]
    licences: list[str]
    limits: list[str]
    server: Limits


def describe(model: Model, limits: Limits) -> Description:
    """The card's section on data stays out, as its notes may name files and speakers."""
    bundle, file = model.bundle, model.folder / CARD
    card = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
    marked = [key for key in MARKS if bundle.held_out.get(key)]
    return Description(
        bundle.system,
        model.classes,
        model.ratings,
        bundle.provenance.corpora if bundle.provenance else [],
        [f"{MARKS[key].capitalize()}. {MEANINGS[key]}" for key in marked],
        _points(card, "Held-out scores"),
        _points(card, "Licences"),
        _points(card, "Limits"),
        limits,
    )


def _points(card: str, title: str) -> list[str]:
    """The list under a heading, as plain text."""
    section = card.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    points = re.findall("^- (.*)", section, re.MULTILINE)
    return [re.sub(r"\\(.)", r"\1", point) for point in points] or [NO_CARD]
