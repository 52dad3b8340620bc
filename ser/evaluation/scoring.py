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
from ser.evaluation.classes import ClassScores
from ser.evaluation.marks import marks_of
from ser.evaluation.ratings import RatingScores
from ser.evaluation.rounding import NO_INTERVAL
from ser.metadata.manifest import classes_of, ratings_of
from ser.splits.parts import DEV, TEST, in_part, read_clips


class Scores:
    """What a table of predictions scores: for its classes, if it has any, and for each rating."""

    def __init__(
        self, table: pd.DataFrame, overlap: bool, title: str, ratings: Sequence[str] = ()
    ) -> None:
        """With `overlap`, training may have had the clips' voices."""
        self.table, self.voices = table, metrics.sampled_voices(table["speaker"], overlap)
        has_classes = (table["label"] != "").any()
        self.classes = ClassScores(table, self.voices, title) if has_classes else None
        self.ratings = {
            name: RatingScores(table, name, self.voices)
            for name in ratings
            if table[name].notna().any()
        }

    @property
    def interval_scope(self) -> str:
        """What the intervals allow for, or why there are none."""
        intervals = [own.intervals["ccc"] for own in self.ratings.values()]
        if not any([*intervals, self.classes and self.classes.intervals.uar]):
            return NO_INTERVAL
        if any(self.voices):
            return "Intervals allow for other speakers."
        return "Intervals allow for other clips, but not for other speakers."

    def figures(self) -> dict[str, Any]:
        figures = self.classes.figures() if self.classes else {"clips": len(self.table)}
        for rating in self.ratings.values():
            figures |= rating.figures()
        return figures


class SystemScores(Scores):
    """One system's scores on its test clips, with those on dev if the folds have such a part."""

    def __init__(self, data: DataFolder, name: str) -> None:
        self.name = name
        self.corpus, self.folds = data.read(layout.MANIFEST)[1], data.read(layout.FOLDS)[1]
        clips, overlap = read_clips(data), bool(self.folds["speakers_overlap"])
        self.is_split = "split" in clips
        self.record = data.read(layout.predictions(name))[1]
        ratings = self.record.get("ratings", [])

        def of(part: str) -> tuple[pd.DataFrame, bool, str, list[str]]:
            table = layout.predictions(name, part)
            own, title = clips[in_part(clips, part)], data.title(table)
            return _joined(data.read(table)[0], own, title), overlap, title, ratings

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
    """Those that were switched on, less any that were left out as the corpus has no classes."""
    folder = DataFolder(data)
    if not systems:
        raise SerError(
            "There is no system to score. Switch on at least one, such as systems.baseline."
        )
    if not classes_of(folder.read(layout.MANIFEST)[0]):
        systems = [name for name in systems if name in folder.systems]
    if not systems:
        raise SerError(
            "The corpus has only ratings, and the systems that are on need classes. Switch on "
            "systems.best or systems.baseline, and name it in export.system."
        )
    return [SystemScores(folder, name) for name in systems]


def _joined(table: pd.DataFrame, clips: pd.DataFrame, title: str) -> pd.DataFrame:
    """The predictions in the order of `clips`, with each one's audio hash."""
    if table.empty:
        raise SerError(f"{title} holds no predictions. Put some clips in a test fold.")
    table = table.iloc[rows_by_id(table["id"], clips["id"], title)].reset_index(drop=True)
    for column, known in [*clips[["label", "speaker", "fold"]].items(), *ratings_of(clips).items()]:
        ours, theirs = np.asarray(table.get(column, known)), known.to_numpy()
        if changed := table["id"][(ours != theirs) & ~(pd.isna(ours) & pd.isna(theirs))].tolist():
            raise SerError(
                f"{title} gives {len(changed):,} clip(s) another {column} than the manifest and "
                f"the folds do. {REMAKE}{listed(changed, MOST_IDS_NAMED)}"
            )
    return table.assign(audio_hash=clips["audio_hash"].to_numpy())
