"""The report's tables of scores, cut down to what a page can show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ser.evaluation.scoring import System

MOST_CLASSES = 30
MOST_SPEAKERS = 40


@dataclass(frozen=True)
class Confusion:
    columns: list[str]
    rows: list[tuple[str, list[int], int]]  # the class, its count in each column, all its clips


@dataclass(frozen=True)
class Speakers:
    count: int
    classes: list[str]
    rows: list[dict]


def largest_classes(labels: pd.Series) -> list[str]:
    """The classes that the figures show, in alphabetical order."""
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return sorted(counts.index[:MOST_CLASSES])


def confusion(system: System, classes: list[str]) -> Confusion:
    names, matrix = system.outcomes.classes, system.outcomes.confusion()
    shown = [index for index, name in enumerate(names) if name in classes]
    rows = [(names[row], matrix[row, shown].tolist(), int(matrix[row].sum())) for row in shown]
    return Confusion([names[index] for index in shown], [row for row in rows if row[2]])


def speakers(systems: list[System], lead: System, classes: list[str]) -> Speakers:
    """Each speaker's UAR under every system and recalls under `lead`, hardest speaker first."""
    uars = []
    for system in systems:
        names, tally = system.outcomes.by(system.table["speaker"])
        uars.append(dict(zip(names, tally.uar, strict=True)))
    names, tally = lead.outcomes.by(lead.table["speaker"])
    ranked = [row for row in np.argsort(tally.uar, kind="stable") if names[row]]
    half, tested = MOST_SPEAKERS // 2, lead.pooled.clips > 0
    shown = ranked if len(ranked) <= MOST_SPEAKERS else ranked[:half] + ranked[-half:]
    columns = np.flatnonzero(np.isin(lead.outcomes.classes, classes) & tested)
    recall = tally.recall[:, columns]
    rows = [
        {
            "name": names[row],
            "clips": int(tally.clips[row].sum()),
            "uars": [uar.get(names[row]) for uar in uars],
            "recalls": [None if np.isnan(value) else value for value in recall[row]],
        }
        for row in shown
    ]
    return Speakers(len(ranked), [lead.outcomes.classes[column] for column in columns], rows)
