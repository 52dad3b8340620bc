"""The report's tables of scores, cut down to what a page can show."""

import numpy as np
import pandas as pd

from ser.evaluation.classes import ClassScores
from ser.metadata.manifest import classed

MOST_CLASSES = 30
MOST_SPEAKERS = 40


def largest_classes(clips: pd.DataFrame) -> list[str]:
    """The classes that the figures show, in alphabetical order."""
    counts = classed(clips)["label"].value_counts().sort_index()
    return sorted(counts.sort_values(ascending=False, kind="stable").index[:MOST_CLASSES])


def confusion(scores: ClassScores, classes: list[str]) -> dict:
    """A row holds a true class, its count in each column, and its number of clips."""
    names, matrix = scores.outcomes.classes, scores.outcomes.confusion()
    shown = [index for index, name in enumerate(names) if name in classes]
    rows = [(names[row], matrix[row, shown].tolist(), int(matrix[row].sum())) for row in shown]
    return {"columns": [names[index] for index in shown], "rows": [row for row in rows if row[2]]}


def speakers(systems: list[ClassScores], lead: ClassScores, classes: list[str]) -> dict:
    """Each speaker's UAR under every system and recalls under `lead`, hardest speaker first."""
    # Every system has the same clips, so the same speakers in the same order.
    uars = np.array([own.outcomes.by(own.table["speaker"])[1].uar for own in systems])
    names, tally = lead.outcomes.by(lead.table["speaker"])
    ranked = [row for row in np.argsort(tally.uar, kind="stable") if names[row]]
    columns = np.flatnonzero(np.isin(lead.outcomes.classes, classes) & (lead.pooled.clips > 0))
    recall = tally.recall[:, columns]
    rows = [
        {
            "name": names[row],
            "clips": int(tally.clips[row].sum()),
            "uars": uars[:, row],
            "recalls": [None if np.isnan(value) else value for value in recall[row]],
        }
        for row in hardest_and_easiest(ranked)
    ]
    labels = [lead.outcomes.classes[column] for column in columns]
    return {"count": len(ranked), "classes": labels, "rows": rows}


def hardest_and_easiest[Speaker](ranked: list[Speaker]) -> list[Speaker]:
    half = MOST_SPEAKERS // 2
    return ranked if len(ranked) <= MOST_SPEAKERS else ranked[:half] + ranked[-half:]
