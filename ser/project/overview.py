"""A corpus's clips, classes, ratings and attributes, as `ser check` shows them."""

import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ser.core.text import printable
from ser.ingestion.consensus import Agreement
from ser.metadata.manifest import attributes_of, classes_of, ratings_of
from ser.metadata.text import some

MOST_SPEAKERS = 40
MOST_CLASSES = 12


def print_overview(clips: pd.DataFrame, agreement: Agreement, console: Console) -> None:
    console.print(Text(_summary(clips)), _classes_by_speaker(clips))
    lines = [_rating(name, values) for name, values in ratings_of(clips).items()]
    lines += [_attribute(name, values) for name, values in attributes_of(clips).items()]
    lines += [_agreement(name, **figures) for name, figures in agreement.items()]
    for line in lines:
        console.print(Text(printable(line)), soft_wrap=True)


def _summary(clips: pd.DataFrame) -> str:
    seconds = clips["duration"]
    speakers = len(set(clips["speaker"]) - {""})
    return (
        f"{len(clips):,} clips, {len(classes_of(clips)) or 'no'} classes, "
        f"{speakers or 'no known'} speakers, {seconds.sum() / 60:,.1f} minutes\n"
        f"Clip length: shortest {seconds.min():.1f} s, median {seconds.median():.1f} s, "
        f"longest {seconds.max():.1f} s"
    )


def _classes_by_speaker(clips: pd.DataFrame) -> Table:
    """The commonest classes of the first speakers. The totals count every clip."""
    totals = clips["label"].value_counts()
    classes = totals.index.drop("", errors="ignore")
    labels = sorted(classes[:MOST_CLASSES])
    speakers = sorted(set(clips["speaker"]))
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("speaker", overflow="fold")
    for heading in [*labels, "all"]:
        table.add_column(Text(printable(heading)), justify="right", overflow="fold")

    def add_row(name: str, counts: pd.Series, style: str = "") -> None:
        cells = [*counts.reindex(labels, fill_value=0), counts.sum()]
        table.add_row(Text(printable(name)), *map(str, cells), style=style)

    for speaker in speakers[:MOST_SPEAKERS]:
        add_row(speaker or "unknown", clips["label"][clips["speaker"] == speaker].value_counts())
    add_row("all", totals, "bold")
    if len(speakers) > MOST_SPEAKERS or len(classes) > MOST_CLASSES:
        table.caption = f"At most {MOST_SPEAKERS} speakers and {MOST_CLASSES} classes are shown."
    return table


def _rating(name: str, values: pd.Series) -> str:
    return (
        f"Rating {name}: {values.count():,} clips, from {values.min():.3g} to {values.max():.3g}, "
        f"mean {values.mean():.3g}, {values.isna().sum() or 'none'} missing"
    )


def _attribute(name: str, values: pd.Series) -> str:
    counts = values.replace("", "unknown").value_counts().sort_index()
    return f"Attribute {name}: {some([f'{value} ({count:,})' for value, count in counts.items()])}"


def _agreement(name: str, raters: int, alpha: float | None, score: float | None) -> str:
    figures = [f"{raters:,} raters"]
    if alpha is not None:
        figures.append(f"Krippendorff's alpha {alpha:.2f}")
    if score is not None:
        shown = f"UAR {score:.1%}" if name == "label" else f"CCC {score:.2f}"
        figures.append(f"{shown} for one against the others")
    return f"Agreement on {'the classes' if name == 'label' else name}: {', '.join(figures)}"
