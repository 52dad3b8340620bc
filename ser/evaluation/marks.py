"""What a reader must know before quoting a score. The keys are those in summary.json."""

from collections.abc import Mapping
from typing import Any

MARKS = {
    "synthetic": "synthetic",
    "speakers_overlap": "speakers may overlap",
    "transductive": "reads unlabelled test audio",
}
MEANINGS = {
    "synthetic": "Scores on synthetic audio say nothing about real speech.",
    "speakers_overlap": "A voice may be in both training and test, so expect less on new voices.",
    "transductive": "The test clips, though not their labels, shaped the result.",
}
# A prediction's marks.
SYNTHETIC = f"the model was trained on {MARKS['synthetic']} audio"
ADAPTED = f"adapted to these recordings, which {MARKS['transductive']}"


def marks_of(flags: Mapping[str, Any]) -> list[str]:
    return [text for flag, text in MARKS.items() if flags.get(flag)]


def marked_systems(summaries: Mapping[str, Mapping[str, Any]]) -> dict[str, list[str]]:
    """The systems that have each mark, for the marks that any has."""
    marked = {flag: [name for name in summaries if summaries[name][flag]] for flag in MARKS}
    return {flag: names for flag, names in marked.items() if names}
