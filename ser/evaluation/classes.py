"""Scores of predicted classes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ser.errors import SerError
from ser.evaluation import metrics
from ser.evaluation.intervals import Interval, Intervals
from ser.evaluation.rounding import stored


class ClassScores:
    """What the predicted classes score, on the clips of a table that have a class."""

    def __init__(self, table: pd.DataFrame, voices: ArrayLike, title: str = "The table") -> None:
        classed = (table["label"] != "").to_numpy()
        self.table, self.voices = table[classed].reset_index(drop=True), np.asarray(voices)[classed]
        self.confidence = _confidence(self.table, title)
        self.outcomes = metrics.Outcomes(self.table["label"], self.table["predicted"])
        self.correct = self.outcomes.true == self.outcomes.predicted
        self.pooled = self.outcomes.pooled()
        self.by_fold = self.outcomes.by(self.table["fold"])[1]
        self.reliability = metrics.reliability(self.correct, self.confidence)

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals(self.outcomes, self.voices)

    def figures(self) -> dict[str, Any]:
        return {
            "uar": stored(self.pooled.uar),
            "war": stored(self.pooled.war),
            "macro_f1": stored(self.pooled.macro_f1),
            "macro_precision": stored(np.nanmean(self.pooled.precision)),
            **_bounds("uar", self.intervals.uar),
            **_bounds("war", self.intervals.war),
            **_bounds("macro_f1", self.intervals.macro_f1),
            "uar_fold_mean": stored(self.by_fold.uar.mean()),
            "war_fold_mean": stored(self.by_fold.war.mean()),
            "ece": stored(self.reliability.error),
            "clips": len(self.table),
        }

    def confusion(self) -> dict[str, dict[str, int]]:
        """For each class, how many of its clips got each label."""
        names, matrix = self.outcomes.classes, self.outcomes.confusion()
        rows = zip(names, matrix.tolist(), strict=True)
        return {name: dict(zip(names, row, strict=True)) for name, row in rows if any(row)}

    def by_class(self) -> dict[str, dict[str, Any]]:
        """The scores of each class that has held-out clips."""
        recall, precision, f1 = self.pooled.recall, self.pooled.precision, self.pooled.f1
        return {
            label: {
                "recall": stored(recall[index]),
                **_bounds("recall", self.intervals.recall(index)),
                "precision": stored(precision[index]),
                "f1": stored(f1[index]),
                "clips": int(self.pooled.clips[index]),
            }
            for index, label in enumerate(self.outcomes.classes)
            if self.pooled.clips[index]
        }


def among(table: pd.DataFrame, classes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each clip's label and confidence if only these classes can occur, as with `--classes`."""
    chances = table[[f"p_{name}" for name in classes]].to_numpy() + np.finfo(float).tiny
    return np.take(classes, chances.argmax(axis=1)), chances.max(axis=1) / chances.sum(axis=1)


def _confidence(table: pd.DataFrame, title: str) -> np.ndarray:
    """The probability that each clip's predicted class was given."""
    confidence = np.full(len(table), np.nan)
    for label, rows in table.groupby("predicted").indices.items():
        if f"p_{label}" in table:
            confidence[rows] = table[f"p_{label}"].to_numpy()[rows]
    if unusable := np.count_nonzero(~np.isfinite(confidence)):
        raise SerError(
            f"{title} has no probability for {unusable} of its predictions. "
            "If training diverged, lower the learning rate and run `dvc repro` again."
        )
    return confidence


def _bounds(name: str, interval: Interval) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}
