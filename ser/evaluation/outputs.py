"""The files and the printed table in which a run's scores appear."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from ser.core import layout
from ser.core.files import write_json, write_text
from ser.core.text import spreadsheet_text
from ser.errors import SerError
from ser.evaluation import MARKS
from ser.evaluation.rounding import NO_INTERVAL, fraction, interval_text, percent, stored
from ser.evaluation.scoring import System, read_systems


def evaluate(data: Path, systems: Sequence[str], out: Path) -> None:
    """Write summary.json, classes.json and plots/ under `out`, and print the scores."""
    scored = read_systems(data, systems)
    write_json(out / "summary.json", {system.name: system.summary() for system in scored})
    write_json(out / "classes.json", {s.marked(s.name): s.classes() for s in scored})
    _write_plots(out / "plots", scored, read_curves(data, scored))
    _print_scores(scored)


def read_curves(data: Path, systems: Sequence[System]) -> dict[str, pd.DataFrame]:
    """The finite losses (fold, epoch, loss) of each stage that trained one of the systems."""
    stages = [stage for system in systems for stage in system.stages]
    curves = {stage: _read_curve(data / layout.curve(stage)) for stage in stages}
    return {stage: curve for stage, curve in curves.items() if len(curve)}


def _read_curve(path: Path) -> pd.DataFrame:
    try:
        curve = pd.read_csv(path, usecols=["fold", "epoch", "loss"], dtype={"loss": float})
    except FileNotFoundError:
        return pd.DataFrame()
    except ValueError as error:
        raise SerError(f"{path} is damaged. Restore it with `dvc checkout`.") from error
    return curve[np.isfinite(curve["loss"])]


def _write_plots(folder: Path, systems: list[System], curves: dict[str, pd.DataFrame]) -> None:
    owners = {stage: system for system in systems for stage in system.stages}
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
        [
            (system.marked(system.name), stored(confidence), stored(accuracy), clips)
            for system in systems
            for confidence, accuracy, clips in zip(*system.reliability, strict=True)
        ],
    )
    means = {stage: curve.groupby("epoch")["loss"].mean() for stage, curve in curves.items()}
    _write_csv(
        folder / "curves.csv",
        ("stage", "epoch", "loss"),
        [
            (owners[stage].marked(stage), epoch, float(f"{loss:.4g}"))
            for stage, mean in means.items()
            for epoch, loss in mean.items()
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
        count = matrix[row, column]
        yield classes[row], classes[column], count, stored(count / clips[row])


def _write_csv(path: Path, header: Sequence[str], rows: list[tuple]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(_cell, row) for row in rows)])
    write_text(path, text.getvalue())


def _cell(value: Any) -> Any:
    return spreadsheet_text(value) if isinstance(value, str) else value


def _print_scores(systems: list[System]) -> None:
    rows, first = [_printed_row(system) for system in systems], systems[0]
    table = Table(*rows[0], box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*row.values())
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    clips = f"{len(first.table):,} {'test' if first.is_split else 'held-out'} clips"
    beside = f"; dev UAR is on {len(first.dev.table):,} others" if first.dev else ""
    console.print(
        f"{clips}{beside}. {first.interval_scope if first.intervals.uar else NO_INTERVAL}"
    )
    for mark in MARKS.values():
        if marked := [system.name for system in systems if mark in system.marks]:
            console.print(f"{', '.join(marked)}: {mark}", style="bold yellow")


def _printed_row(system: System) -> dict[str, str]:
    def shown(score: float) -> str:
        return f"{percent(score)}%"

    scores = system.summary()
    return {
        "system": system.name,
        "test UAR" if system.is_split else "UAR": shown(scores["uar"]),
        "95% interval": interval_text(scores, "uar", shown) or "none",
        "WAR": shown(scores["war"]),
        "macro F1": shown(scores["macro_f1"]),
        "ECE": fraction(scores["ece"]),
        **({"dev UAR": shown(scores["dev_uar"])} if system.dev else {}),
    }
