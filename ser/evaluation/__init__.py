"""Scoring held-out predictions: the scores, their intervals, and the marks that go with them."""

from collections.abc import Mapping
from typing import Any

MARKS = {
    "synthetic": "synthetic",
    "speakers_overlap": "speakers may overlap",
    "transductive": "reads unlabelled test audio",
}


def marks_of(flags: Mapping[str, Any]) -> list[str]:
    return [text for flag, text in MARKS.items() if flags.get(flag)]
