"""The files and the printed table in which a run's scores appear."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.table import Table

from ser.core import layout
from ser.core.files import write_json, write_text
from ser.core.text import plain_console, spreadsheet_text
from ser.errors import SerError
from ser.evaluation.marks import MARKS, MEANINGS, marked_systems
from ser.evaluation.rounding import NO_INTERVAL, fraction, interval_text, percent, stored
from ser.evaluation.scoring import SystemScores, read_systems


def evaluate(data: Path, names: Sequence[str], out: Path) -> None:
    """Write the scores and the plots' data under `out`, and print the scores."""
    systems = read_systems(data, names)
    summaries = {system.name: system.summary for system in systems}
    write_json(out / layout.SUMMARY.name, summaries)
    write_json(out / layout.HEADLINE.name, headline(summaries))
    write_json(out / layout.CLASSES.name, {s.marked(s.name): s.classes() for s in systems})
    for plot, header, rows_of in (
        ("confusion", ["system", "label", "predicted", "clips", "share"], _confusion_rows),
        ("reliability", ["system", "confidence", "accuracy", "clips"], _reliability_rows),
        ("curves", ["stage", "epoch", "loss"], lambda system: _curve_rows(data, system)),
    ):
        table = pd.DataFrame([row for system in systems for row in rows_of(system)], columns=header)
        write_text(out / "plots" / f"{plot}.csv", table.to_csv(index=False, lineterminator="\n"))
    print(score_table(systems), end="")


def headline(summaries: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """DVC gives each figure a column, so it gets only two a system, and the marks that are set."""
    figures: dict[str, Any] = {
        name: {key: scores[key] for key in ("uar", "dev_uar" if "dev_uar" in scores else "war")}
        for name, scores in summaries.items()
    }
    # Names are joined, as DVC drops lists.
    for flag, names in marked_systems(summaries).items():
        figures[flag] = True if len(names) == len(summaries) else ",".join(names)
    return figures


def score_table(systems: list[SystemScores]) -> str:
    """The scores as text, with the clips that they rest on and their marks."""
    rows, first = [_table_row(system) for system in systems], systems[0]
    table = Table(*rows[0], box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*row.values())
    clips = f"{len(first.table):,} {'test' if first.is_split else 'held-out'} clips"
    dev = f"; dev UAR is on {len(first.dev.table):,} others" if first.dev else ""
    scope = first.interval_scope if first.intervals.uar else NO_INTERVAL
    console = plain_console(width=100, color_system=None)
    with console.capture() as text:
        console.print(table, f"{clips}{dev}. {scope}")
        for flag, names in marked_systems({s.name: s.summary for s in systems}).items():
            console.print(f"{', '.join(names)}: {MARKS[flag]}. {MEANINGS[flag]}")
    return text.get()


def read_curves(data: Path, system: SystemScores) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each of the system's stages that trained a network, with its finite losses."""
    for stage in system.record.get("stages", [system.name]):
        path = data / layout.curve(stage)
        try:
            curve = pd.read_csv(path, usecols=["fold", "epoch", "loss"], dtype={"loss": float})
        except FileNotFoundError:
            continue
        except ValueError as error:
            raise SerError(f"{path} is damaged. Restore it with `dvc checkout`.") from error
        if len(finite := curve[np.isfinite(curve["loss"])]):
            yield stage, finite


def _confusion_rows(system: SystemScores) -> Iterator[tuple]:
    labels = [spreadsheet_text(label) for label in system.outcomes.classes]
    matrix, clips = system.outcomes.confusion(), system.pooled.clips
    # The diagonal stays even where it is zero, so that every class keeps its column.
    for row, column in np.argwhere(matrix + np.diag(clips)):
        name, count = system.marked(system.name), matrix[row, column]
        yield name, labels[row], labels[column], count, stored(count / clips[row])


def _reliability_rows(system: SystemScores) -> Iterator[tuple]:
    for confidence, accuracy, clips in zip(*system.reliability, strict=True):
        yield system.marked(system.name), stored(confidence), stored(accuracy), clips


def _curve_rows(data: Path, system: SystemScores) -> Iterator[tuple]:
    for stage, curve in read_curves(data, system):
        for epoch, loss in curve.groupby("epoch")["loss"].mean().items():
            yield system.marked(stage), epoch, float(f"{loss:.4g}")


def score_cells(scores: dict[str, Any], uar_title: str = "UAR") -> dict[str, str]:
    return {
        uar_title: _shown(scores["uar"]),
        "95% interval": interval_text(scores, "uar", _shown) or "none",
        "WAR": _shown(scores["war"]),
        "macro F1": _shown(scores["macro_f1"]),
        "ECE": fraction(scores["ece"]),
        **({"dev UAR": _shown(scores["dev_uar"])} if "dev_uar" in scores else {}),
    }


def _table_row(system: SystemScores) -> dict[str, str]:
    title = "test UAR" if system.is_split else "UAR"
    return {"system": system.name, **score_cells(system.summary, title)}


def _shown(score: float) -> str:
    return f"{percent(score)}%"
