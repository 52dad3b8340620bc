"""Scores as the tables that a terminal shows."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.table import Table

from ser.core.text import plain_console, printable
from ser.evaluation.marks import MARKS, MEANINGS, marked_systems
from ser.evaluation.rounding import fraction, interval_text, percent
from ser.evaluation.scoring import SystemScores


def score_table(systems: list[SystemScores]) -> str:
    """The scores as text, with the clips that they rest on and their marks."""
    first, part = systems[0], "test " if systems[0].is_split else ""
    classes = [{"system": s.name} | class_cells(s.summary, part) for s in systems if s.classes]
    ratings = [
        {"system": system.name} | rating_cells(system.summary, name, part)
        for system in systems
        for name in system.ratings
    ]
    clips = f"{len(first.table):,} {part or 'held-out '}clips"
    if first.dev:
        metric = "UAR" if first.dev.classes else "CCC"
        clips += f"; dev {metric} is on {len(first.dev.table):,} others"
    console = plain_console(width=100, color_system=None)
    with console.capture() as text:
        console.print(*(text_table(rows) for rows in (classes, ratings) if rows))
        console.print(f"{clips}. {first.interval_scope}")
        if raters := agreement_line(first.corpus):
            console.print(printable(raters))
        for flag, names in marked_systems({s.name: s.summary for s in systems}).items():
            console.print(f"{', '.join(names)}: {MARKS[flag]}. {MEANINGS[flag]}")
    return text.get()


def text_table(rows: list[dict[str, Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for heading in rows[0]:
        table.add_column(printable(heading), overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row.values()))
    return table


def class_cells(scores: Mapping[str, Any], part: str = "") -> dict[str, str]:
    return {
        f"{part}UAR": _shown(scores["uar"]),
        "95% interval": interval_text(scores, "uar", _shown) or "none",
        "WAR": _shown(scores["war"]),
        "macro F1": _shown(scores["macro_f1"]),
        "ECE": fraction(scores["ece"]),
        **({"dev UAR": _shown(scores["dev_uar"])} if "dev_uar" in scores else {}),
    }


def rating_cells(scores: Mapping[str, Any], name: str, part: str = "") -> dict[str, str]:
    dev = scores.get(f"dev_ccc_{name}")
    return {
        "rating": name,
        f"{part}CCC": fraction(scores[f"ccc_{name}"]),
        "95% interval": interval_text(scores, f"ccc_{name}", fraction) or "none",
        "Pearson's r": fraction(scores[f"pearson_{name}"]),
        "MAE": f"{scores[f'mae_{name}']:#.3g}",
        "in 90% interval": _shown(scores[f"coverage_{name}"]),
        **({"dev CCC": "" if dev is None else fraction(dev)} if "dev_clips" in scores else {}),
    }


def agreement_line(corpus: Mapping[str, Any]) -> str:
    """What a person scores, from the manifest's record. Empty without several raters."""
    scores = [
        f"UAR {_shown(own['score'])}" if name == "label" else f"{name} CCC {fraction(own['score'])}"
        for name, own in corpus.get("agreement", {}).items()
        if own["score"] is not None
    ]
    return f"One rater against the others: {', '.join(scores)}." if scores else ""


def _shown(score: float) -> str:
    return f"{percent(score)}%"
