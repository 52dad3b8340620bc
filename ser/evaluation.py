"""Score every system's held-out predictions in the same way."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from ser import metrics
from ser.csv_text import spreadsheet_text
from ser.errors import SerError
from ser.files import write_json, write_text
from ser.tables import read_record, read_table

PLACES = 4
CURVES = {"fusion": ("pretrain", "finetune", "fusion"), "scbamm": ("scbamm",)}
MARKS = {
    "synthetic": "synthetic",
    "speakers_overlap": "speakers may overlap",
    "transductive": "reads unlabelled test audio",
}


def marks_of(flags: Mapping[str, Any]) -> list[str]:
    return [text for flag, text in MARKS.items() if flags.get(flag)]


class System:
    """One system's held-out predictions, and what they score."""

    def __init__(self, data: Path, name: str) -> None:
        self.name = name
        path = data / "predictions" / f"{name}.parquet"
        self.table, self.record = read_table(path)
        self.confidence = _confidence(self.table, path)
        self.flags = {
            "synthetic": bool(read_record(data / "manifest.parquet")["synthetic"]),
            "speakers_overlap": bool(read_record(data / "folds.parquet")["speakers_overlap"]),
            "transductive": bool(self.record.get("transductive")),
        }
        self.outcomes = metrics.Outcomes(self.table["label"], self.table["predicted"])
        self.correct = self.outcomes.true == self.outcomes.predicted
        self.pooled = self.outcomes.pooled()
        self.by_fold = self.outcomes.by(self.table["fold"])[1]
        self.resampled = self.outcomes.resampled(self.table["speaker"])
        self.reliability = metrics.reliability(self.correct, self.confidence)

    @property
    def marks(self) -> list[str]:
        """What a reader must know before quoting the scores."""
        return marks_of(self.flags)

    def marked(self, name: str) -> str:
        return f"{name} ({', '.join(self.marks)})" if self.marks else name

    @property
    def resampling_unit(self) -> str:
        return "speakers" if metrics.resamples_speakers(self.table["speaker"]) else "clips"

    def summary(self) -> dict[str, Any]:
        headline = ("uar", "war", "macro_f1")
        scores = {name: getattr(self.pooled, name) for name in (*headline, "macro_precision")}
        for name in headline:
            scores |= _bounds(name, getattr(self.resampled, name))
        scores["uar_fold_mean"] = self.by_fold.uar.mean()
        scores["war_fold_mean"] = self.by_fold.war.mean()
        scores["ece"] = self.reliability.error
        return {**_rounded(scores), "clips": len(self.table), **self.flags}

    def classes(self) -> dict[str, dict[str, Any]]:
        """The scores of each class that has held-out clips."""
        recall, precision, f1 = self.pooled.recall, self.pooled.precision, self.pooled.f1
        resampled = self.resampled.recall
        return {
            label: {
                **_rounded({"recall": recall[index], **_bounds("recall", resampled[:, index])}),
                **_rounded({"precision": precision[index], "f1": f1[index]}),
                "clips": int(self.pooled.clips[index]),
            }
            for index, label in enumerate(self.outcomes.classes)
            if self.pooled.clips[index]
        }


def evaluate(data: Path, systems: Sequence[str], out: Path) -> None:
    """Write summary.json, classes.json and plots/ under `out`, and print the scores."""
    scored = read_systems(data, systems)
    write_json(out / "summary.json", {system.name: system.summary() for system in scored})
    write_json(out / "classes.json", {s.marked(s.name): s.classes() for s in scored})
    _write_plots(out / "plots", scored, read_curves(data, systems))
    _print_scores(scored)


def read_systems(data: Path, systems: Sequence[str]) -> list[System]:
    if not systems:
        raise SerError("There is no system to score. List at least one, such as baseline.")
    return [System(data, name) for name in systems]


def read_curves(data: Path, systems: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The finite losses (fold, epoch, loss) of each stage that trained one of the systems."""
    stages = [stage for system in systems for stage in CURVES.get(system, ())]
    curves = {stage: _read_curve(data / "curves" / f"{stage}.csv") for stage in stages}
    return {stage: curve for stage, curve in curves.items() if len(curve)}


def _read_curve(path: Path) -> pd.DataFrame:
    try:
        curve = pd.read_csv(path, usecols=["fold", "epoch", "loss"], dtype={"loss": float})
    except (FileNotFoundError, pd.errors.EmptyDataError):
        return pd.DataFrame()
    except ValueError as error:
        raise SerError(f"{path} is damaged. Restore it with `dvc checkout`.") from error
    return curve[np.isfinite(curve["loss"])]


def _confidence(table: pd.DataFrame, path: Path) -> np.ndarray:
    """The probability that each clip's predicted class was given."""
    if table.empty:
        raise SerError(f"{path} holds no predictions. Put some clips in a test fold.")
    confidence = np.full(len(table), np.nan)
    for label, rows in table.groupby("predicted").indices.items():
        if f"p_{label}" in table:
            confidence[rows] = table[f"p_{label}"].to_numpy()[rows]
    if unusable := np.count_nonzero(~np.isfinite(confidence)):
        raise SerError(
            f"{path} has no probability for {unusable} of its predictions. "
            "If training diverged, lower the learning rate and run `dvc repro` again."
        )
    return confidence


def _bounds(name: str, resampled: np.ndarray) -> dict[str, float]:
    low, high = metrics.interval(resampled)
    return {f"{name}_low": low, f"{name}_high": high}


def _rounded(scores: dict[str, Any]) -> dict[str, float]:
    return {name: round(float(score), PLACES) for name, score in scores.items()}


def _write_plots(folder: Path, systems: list[System], curves: dict[str, pd.DataFrame]) -> None:
    owners = {stage: system for system in systems for stage in CURVES.get(system.name, ())}
    _write_csv(
        folder / "confusion.csv",
        ("system", "label", "predicted", "clips", "share"),
        [
            (system.marked(system.name), *cell)
            for system in systems
            for cell in _confusion_cells(system)
        ],
    )
    _write_csv(
        folder / "reliability.csv",
        ("system", "confidence", "accuracy", "clips"),
        [(s.marked(s.name), *row) for s in systems for row in zip(*s.reliability, strict=True)],
    )
    means = {stage: curve.groupby("epoch")["loss"].mean() for stage, curve in curves.items()}
    _write_csv(
        folder / "curves.csv",
        ("stage", "epoch", "loss"),
        [
            (owners[stage].marked(stage), *point)
            for stage, mean in means.items()
            for point in mean.items()
        ],
    )


def _confusion_cells(system: System) -> Iterator[tuple[str, str, int, float]]:
    classes, matrix, clips = (
        system.outcomes.classes,
        system.outcomes.confusion(),
        system.pooled.clips,
    )
    # The diagonal stays even where it is zero, so that every class keeps its column.
    for row, column in np.argwhere(matrix + np.diag(clips)):
        yield classes[row], classes[column], matrix[row, column], matrix[row, column] / clips[row]


def _write_csv(path: Path, header: Sequence[str], rows: list[tuple]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(_cell, row) for row in rows)])
    write_text(path, text.getvalue())


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return f"{value:.4g}" if isinstance(value, float) else value


def _print_scores(systems: list[System]) -> None:
    table = Table(
        "system",
        "UAR",
        "95% interval",
        "WAR",
        "macro F1",
        "ECE",
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for system in systems:
        row = "{uar:.1%}|{uar_low:.1%} to {uar_high:.1%}|{war:.1%}|{macro_f1:.1%}|{ece:.3f}"
        table.add_row(system.name, *row.format(**system.summary()).split("|"))
    console, first = Console(markup=False, emoji=False, highlight=False), systems[0]
    console.print(table)
    console.print(
        f"{len(first.table):,} held-out clips; intervals resample {first.resampling_unit}."
    )
    for mark in MARKS.values():
        if marked := [system.name for system in systems if mark in system.marks]:
            console.print(f"{', '.join(marked)}: {mark}", style="bold yellow")
