"""A bundle's scores on labelled recordings, each labelled as `ser predict` would label it."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.table import Table

from ser.audio import RATE
from ser.compute.parallel import progress
from ser.core.class_names import guesses, matched
from ser.core.text import plain_console, printable
from ser.corpora.settings import CorpusSettings
from ser.errors import SerError
from ser.evaluation import metrics
from ser.evaluation.marks import marks_of
from ser.evaluation.outputs import score_cells
from ser.evaluation.rounding import NO_INTERVAL, percent, stored
from ser.evaluation.scoring import Scores
from ser.ingestion.clips import signals
from ser.ingestion.ingest import list_source, refuse_bad_clips, survey
from ser.metadata.text import some
from ser.prediction.model import Classes, Model
from ser.prediction.results import NO_SPEECH


@dataclass(frozen=True)
class Result:
    scores: Scores
    flags: dict[str, bool]
    trained_on: list[str]
    """The ids of the clips that the model was trained on."""

    missing_classes: list[str]
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        return {
            **self.scores.figures(),
            **self.flags,
            "mean_confidence": stored(self.scores.confidence.mean()),
            "unfamiliar": int(self.scores.table["unfamiliar"].sum()),
            "classes": self.scores.classes(),
            "confusion": self.confusion(),
            "trained_on": self.trained_on,
            "missing_classes": self.missing_classes,
        }

    def confusion(self) -> dict[str, dict[str, int]]:
        """For each class, how many of its clips got each label."""
        names, matrix = self.scores.outcomes.classes, self.scores.outcomes.confusion()
        rows = zip(names, matrix.tolist(), strict=True)
        return {name: dict(zip(names, row, strict=True)) for name, row in rows if any(row)}


def score(
    model: Model, corpus: CorpusSettings, adapt: bool = False, classes: Classes = None
) -> Result:
    """Leaves out the classes that the model lacks, and the clips that it was trained on."""
    possible = model.limited_to(classes)
    pool = [list_source(source, key) for key, source in {"": corpus, **corpus.more}.items()]
    found = survey(pool, corpus.classes, speaker_folds=False)
    refuse_bad_clips(found, corpus.skip_bad)
    notes = [line for listing in pool for line in listing.record["account"]]
    notes += [f"Skipped: {problem}" for problem in found.problems]

    labels = sorted(set(found.clips["label"]))
    matches = matched(labels, possible)
    if not matches:
        raise SerError(
            f"The model has none of these classes: {some(labels)}. It has {', '.join(possible)}. "
            "Rename yours, as in --set 'corpus.classes={furious: anger}'."
        )
    known = found.clips["label"].isin(matches)
    clips = found.clips[known].assign(label=lambda table: table["label"].map(matches))
    notes += guesses(matches)
    if missing := [label for label in labels if label not in matches]:
        cause = "The model lacks" if classes is None else "The model or --classes lacks"
        notes.append(f"{cause} {some(missing)}, so {(~known).sum():,} clip(s) are left out.")

    seen, overlap, note = _seen(model, clips, [listing.record["title"] for listing in pool])
    trained_on = sorted(clips["id"][seen])
    scores = Scores(
        _predictions(model, clips if seen.all() else clips[~seen], adapt, possible),
        overlap,
        "The model",
    )
    flags = {
        "synthetic": model.bundle.held_out["synthetic"] or any(p.record["synthetic"] for p in pool),
        "speakers_overlap": overlap,
        "transductive": adapt,
    }
    return Result(scores, flags, trained_on, missing, [*notes, *note, *_findings(scores, possible)])


def print_score(result: Result) -> None:
    scores, console = result.scores, plain_console()
    cells = score_cells(scores.figures()) | {"confidence": f"{percent(scores.confidence.mean())}%"}
    console.print(_table([cells]))
    scope = scores.interval_scope if scores.intervals.uar else NO_INTERVAL
    console.print(
        f"{len(scores.table):,} clips. {scope}",
        *(f"Marked: {mark}." for mark in marks_of(result.flags)),
    )
    recalls = scores.classes()
    rows = [
        {"": label, **counts, "recall ": f"{percent(recalls[label]['recall'])}%"}
        for label, counts in result.confusion().items()
    ]
    console.print("\nEach row is a class, and each column the label that its clips got.")
    console.print(_table(rows))
    for note in result.notes:
        console.print(printable(note))


def _table(rows: list[dict[str, Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for heading in rows[0]:
        table.add_column(printable(heading), overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row.values()))
    return table


def _seen(
    model: Model, clips: pd.DataFrame, titles: list[str]
) -> tuple[np.ndarray, bool, list[str]]:
    """Which clips the model was trained on, whether it may know the voices, and a note on both."""
    provenance = model.bundle.provenance
    if provenance is None:
        note = "This bundle does not record its training clips, so check that these are others."
        return np.zeros(len(clips), bool), True, [note]
    seen = np.fromiter(provenance.trained_on(signal for _, signal in signals(clips)), bool)
    notes = [
        f"The model was trained on {title}, so it may know these speakers."
        for title in provenance.shared_corpora(titles)
    ]
    if seen.all():
        notes.append("The model was trained on all these clips. They say nothing about new speech.")
    elif seen.any():
        notes.append(
            f"The model was trained on {seen.sum():,} of the clips, which are left out: "
            f"{some(sorted(clips['id'][seen]))}."
        )
    return seen, bool(notes), notes


def _predictions(
    model: Model, clips: pd.DataFrame, adapt: bool, possible: list[str]
) -> pd.DataFrame:
    units = clips["speaker" if adapt and model.adapts_by_speaker() else "corpus"]
    calls = [own for _, own in clips.groupby(units)]
    clips = pd.concat(calls)
    streams = (
        model.stream((signal for _, signal in signals(own)), RATE, adapt=adapt, classes=possible)
        for own in calls
    )
    found = list(progress(chain.from_iterable(streams), "Labelling", len(clips)))
    chances = pd.DataFrame([each.probabilities for each in found], columns=[*possible, NO_SPEECH])
    table = clips[["id", "speaker", "label"]].reset_index(drop=True)
    table = table.assign(fold=1, predicted=[each.label or NO_SPEECH for each in found])
    table["unfamiliar"] = [each.unfamiliar for each in found]
    return table.join(chances.astype(float).fillna(0).add_prefix("p_"))


def _findings(scores: Scores, possible: list[str]) -> list[str]:
    table, notes = scores.table, []
    if silent := table["id"][table["predicted"] == NO_SPEECH].tolist():
        notes.append(f"{len(silent):,} clip(s) with no speech count as misses: {some(silent)}.")
    if unfamiliar := table["unfamiliar"].sum():
        notes.append(
            f"{unfamiliar:,} clip(s) are unfamiliar, unlike the model's training data, and have "
            "softened probabilities. A model trained on recordings like these should do better."
        )
    if 1 < len(present := sorted(set(table["label"]))) < len(possible):
        likeliest = table[[f"p_{name}" for name in present]].to_numpy().argmax(axis=1)
        limited = np.where(table["predicted"] == NO_SPEECH, NO_SPEECH, np.take(present, likeliest))
        uar, option = percent(metrics.uar(table["label"], limited)), ",".join(present)
        notes.append(f"Among only the recordings' classes, UAR is {uar}% (--classes {option}).")
    return notes
