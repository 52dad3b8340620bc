"""The files in which a run's scores appear."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.core import layout
from ser.core.files import write_json, write_text
from ser.core.text import spreadsheet_text
from ser.errors import SerError
from ser.evaluation.marks import marked_systems
from ser.evaluation.rounding import stored
from ser.evaluation.scoring import SystemScores, read_systems
from ser.evaluation.tables import score_table


def evaluate(data: Path, names: Sequence[str], out: Path) -> None:
    """Write the scores and the plots' data under `out`, and print the scores."""
    systems = read_systems(data, names)
    summaries = {system.name: system.summary for system in systems}
    write_json(out / layout.SUMMARY.name, summaries)
    write_json(out / layout.HEADLINE.name, headline(systems))
    by_class = {s.marked(s.name): s.classes.by_class() for s in systems if s.classes}
    write_json(out / layout.CLASSES.name, by_class)
    for plot, header, rows_of in (
        ("confusion", ["system", "label", "predicted", "clips", "share"], _confusion_rows),
        ("reliability", ["system", "confidence", "accuracy", "clips"], _reliability_rows),
        ("curves", ["stage", "epoch", "loss"], lambda system: _curve_rows(data, system)),
    ):
        table = pd.DataFrame([row for system in systems for row in rows_of(system)], columns=header)
        write_text(out / "plots" / f"{plot}.csv", table.to_csv(index=False, lineterminator="\n"))
    print(score_table(systems), end="")


def headline(systems: list[SystemScores]) -> dict[str, Any]:
    """DVC gives each figure a column, so it gets only the main ones, and the marks that are set."""
    figures: dict[str, Any] = {}
    for system in systems:
        keys = ["uar"] if system.classes else []
        keys += [f"ccc_{rating}" for rating in system.ratings]
        keys += [f"dev_{key}" for key in keys] if system.dev else ["war"]
        figures[system.name] = {key: system.summary[key] for key in keys if key in system.summary}
    # Names are joined, as DVC drops lists.
    for flag, names in marked_systems({s.name: s.summary for s in systems}).items():
        figures[flag] = True if len(names) == len(systems) else ",".join(names)
    return figures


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
    if not (scores := system.classes):
        return
    labels = [spreadsheet_text(label) for label in scores.outcomes.classes]
    matrix, clips = scores.outcomes.confusion(), scores.pooled.clips
    # The diagonal stays even where it is zero, so that every class keeps its column.
    for row, column in np.argwhere(matrix + np.diag(clips)):
        name, count = system.marked(system.name), matrix[row, column]
        yield name, labels[row], labels[column], count, stored(count / clips[row])


def _reliability_rows(system: SystemScores) -> Iterator[tuple]:
    if not system.classes:
        return
    for confidence, accuracy, clips in zip(*system.classes.reliability, strict=True):
        yield system.marked(system.name), stored(confidence), stored(accuracy), clips


def _curve_rows(data: Path, system: SystemScores) -> Iterator[tuple]:
    for stage, curve in read_curves(data, system):
        for epoch, loss in curve.groupby("epoch")["loss"].mean().items():
            yield system.marked(stage), epoch, float(f"{loss:.4g}")
