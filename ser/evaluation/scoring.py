"""Score every system's held-out predictions in the same way."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.core import layout
from ser.core.tables import MOST_IDS_NAMED, REMAKE, DataFolder, rows_by_id
from ser.errors import SerError, listed
from ser.evaluation import metrics
from ser.evaluation.intervals import Interval, Intervals
from ser.evaluation.marks import marks_of
from ser.evaluation.rounding import stored
from ser.splits.parts import DEV, TEST, in_part, read_clips


class Scores:
    """What a table of predictions scores."""

    def __init__(self, table: pd.DataFrame, overlap: bool, title: str) -> None:
        """With `overlap`, training may have had the clips' voices."""
        self.table = table
        self.confidence = _confidence(table, title)
        self.outcomes = metrics.Outcomes(self.table["label"], self.table["predicted"])
        self.correct = self.outcomes.true == self.outcomes.predicted
        self.pooled = self.outcomes.pooled()
        self.by_fold = self.outcomes.by(self.table["fold"])[1]
        self.reliability = metrics.reliability(self.correct, self.confidence)
        self.voices = metrics.sampled_voices(self.table["speaker"], overlap)

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals(self.outcomes, self.voices)

    @property
    def interval_scope(self) -> str:
        """What the intervals allow for."""
        if any(self.voices):
            return "Intervals allow for other speakers."
        return "Intervals allow for other clips, but not for other speakers."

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

    def classes(self) -> dict[str, dict[str, Any]]:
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


class SystemScores(Scores):
    """One system's scores on its test clips, with those on dev if the folds have such a part."""

    def __init__(self, data: DataFolder, name: str) -> None:
        self.name = name
        self.corpus, self.folds = data.read(layout.MANIFEST)[1], data.read(layout.FOLDS)[1]
        clips, overlap = read_clips(data), bool(self.folds["speakers_overlap"])
        self.is_split = "split" in clips
        self.record = data.read(layout.predictions(name))[1]

        def of(part: str) -> tuple[pd.DataFrame, bool, str]:
            table = layout.predictions(name, part)
            own, title = clips[in_part(clips, part)], data.title(table)
            return _joined(data.read(table)[0], own, title), overlap, title

        super().__init__(*of(TEST))
        self.dev = Scores(*of(DEV)) if in_part(clips, DEV).any() else None
        self.flags = {
            "synthetic": bool(self.corpus["synthetic"]),
            "speakers_overlap": overlap,
            "transductive": bool(self.record.get("transductive")),
        }
        self.marks = marks_of(self.flags)

    def marked(self, name: str) -> str:
        return f"{name} ({', '.join(self.marks)})" if self.marks else name

    @cached_property
    def summary(self) -> dict[str, Any]:
        dev = self.dev.figures() if self.dev else {}
        dev = {f"dev_{key}": value for key, value in dev.items() if "fold" not in key}
        return {**self.figures(), **dev, **self.flags}


def read_systems(data: Path, systems: Sequence[str]) -> list[SystemScores]:
    if not systems:
        raise SerError("There is no system to score. List at least one, such as baseline.")
    return [SystemScores(DataFolder(data), name) for name in systems]


def _joined(table: pd.DataFrame, clips: pd.DataFrame, title: str) -> pd.DataFrame:
    """The predictions in the order of `clips`, with each one's audio hash."""
    if table.empty:
        raise SerError(f"{title} holds no predictions. Put some clips in a test fold.")
    table = table.iloc[rows_by_id(table["id"], clips["id"], title)].reset_index(drop=True)
    for column in ("label", "speaker", "fold"):
        if changed := table["id"][table[column].to_numpy() != clips[column].to_numpy()].tolist():
            raise SerError(
                f"{title} gives {len(changed):,} clip(s) another {column} than the manifest and "
                f"the folds do. {REMAKE}{listed(changed, MOST_IDS_NAMED)}"
            )
    return table.assign(audio_hash=clips["audio_hash"].to_numpy())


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
