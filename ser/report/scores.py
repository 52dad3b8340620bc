"""The report's tables of scores, cut down to what a page can show."""

import numpy as np
import pandas as pd

from ser.evaluation.scoring import SystemScores

MOST_CLASSES = 30
MOST_SPEAKERS = 40


def largest_classes(labels: pd.Series) -> list[str]:
    """The classes that the figures show, in alphabetical order."""
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return sorted(counts.index[:MOST_CLASSES])


def confusion(system: SystemScores, classes: list[str]) -> dict:
    """A row holds a true class, its count in each column, and its number of clips."""
    names, matrix = system.classes.outcomes.classes, system.classes.outcomes.confusion()
    shown = [index for index, name in enumerate(names) if name in classes]
    rows = [(names[row], matrix[row, shown].tolist(), int(matrix[row].sum())) for row in shown]
    return {"columns": [names[index] for index in shown], "rows": [row for row in rows if row[2]]}


def speakers(systems: list[SystemScores], lead: SystemScores, classes: list[str]) -> dict:
    """Each speaker's UAR under every system and recalls under `lead`, hardest speaker first."""
    # Every system has the same clips, so the same speakers in the same order.
    uars = np.array(
        [system.classes.outcomes.by(system.table["speaker"])[1].uar for system in systems]
    )
    names, tally = lead.classes.outcomes.by(lead.table["speaker"])
    ranked = [row for row in np.argsort(tally.uar, kind="stable") if names[row]]
    half, tested = MOST_SPEAKERS // 2, lead.classes.pooled.clips > 0
    shown = ranked if len(ranked) <= MOST_SPEAKERS else ranked[:half] + ranked[-half:]
    columns = np.flatnonzero(np.isin(lead.classes.outcomes.classes, classes) & tested)
    recall = tally.recall[:, columns]
    rows = [
        {
            "name": names[row],
            "clips": int(tally.clips[row].sum()),
            "uars": uars[:, row],
            "recalls": [None if np.isnan(value) else value for value in recall[row]],
        }
        for row in shown
    ]
    labels = [lead.classes.outcomes.classes[column] for column in columns]
    return {"count": len(ranked), "classes": labels, "rows": rows}
