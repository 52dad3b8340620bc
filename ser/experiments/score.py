"""A bundle's scores on labelled recordings, each labelled as `ser predict` would label it."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ser.audio import RATE
from ser.compute.parallel import progress
from ser.core.class_names import guesses, matched
from ser.core.text import plain_console, printable
from ser.corpora.settings import CorpusSettings, Source
from ser.errors import SerError
from ser.evaluation import metrics
from ser.evaluation.classes import among
from ser.evaluation.marks import marks_of
from ser.evaluation.rounding import percent, stored
from ser.evaluation.scoring import Scores
from ser.evaluation.tables import agreement_line, class_cells, rating_cells, text_table
from ser.experiments.answers import predictions_table
from ser.ingestion.clips import signals
from ser.ingestion.ingest import Listing, list_source, refuse_bad_clips, survey
from ser.metadata.manifest import classes_of, ratings_of
from ser.metadata.text import some
from ser.prediction.model import Classes, Model
from ser.prediction.results import NO_SPEECH, Vocabulary

OFF_SCALE = 0.2
"""With this share of its values beyond every predicted interval, a rating's scale is in doubt."""


@dataclass(frozen=True)
class Result:
    scores: Scores
    flags: dict[str, bool]
    trained_on: list[str]
    """The ids of the clips that the model was trained on."""

    missing_classes: list[str]
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        figures = self.scores.figures() | self.flags
        if classes := self.scores.classes:
            figures["mean_confidence"] = stored(classes.confidence.mean())
            figures |= {"classes": classes.by_class(), "confusion": classes.confusion()}
        return figures | {
            "unfamiliar": int(self.scores.table["unfamiliar"].sum()),
            "trained_on": self.trained_on,
            "missing_classes": self.missing_classes,
        }


def score(
    model: Model, corpus: CorpusSettings, adapt: bool = False, classes: Classes = None
) -> Result:
    """Leaves out the classes that the model lacks, and the clips that it was trained on."""
    possible = model.limited_to(classes)
    pool = [_listed(source, key, model) for key, source in {"": corpus, **corpus.more}.items()]
    # Prediction detects speech itself.
    found = survey(pool, corpus.classes, speaker_folds=False, detect=False)
    refuse_bad_clips(found, corpus.skip_bad)
    notes = [line for listing in pool for line in listing.record["account"]]
    notes += [f"Skipped: {problem}" for problem in found.problems]
    notes += found.label_notes
    if raters := agreement_line({"agreement": found.agreement}):
        notes.append(raters)

    clips, missing = _in_the_models_terms(found.clips, possible, model.ratings, notes)
    if missing and possible:
        cause = "The model lacks" if classes is None else "The model or --classes lacks"
        count = found.clips["label"].isin(missing).sum()
        notes.append(f"{cause} {some(missing)}, so {count:,} clip(s) are left out of UAR.")

    seen, overlap, note = _seen(model, clips, [listing.record["title"] for listing in pool])
    trained_on = sorted(clips["id"][seen])
    table = _predictions(model, clips if seen.all() else clips[~seen], adapt, classes)
    scores = Scores(table, overlap, "The model", [name for name in model.ratings if name in table])
    flags = {
        "synthetic": model.bundle.held_out["synthetic"] or any(p.record["synthetic"] for p in pool),
        "speakers_overlap": overlap,
        "transductive": adapt,
    }
    return Result(scores, flags, trained_on, missing, [*notes, *note, *_findings(scores, possible)])


def print_score(result: Result) -> None:
    scores, console = result.scores, plain_console()
    figures, classes = scores.figures(), scores.classes
    if classes:
        confidence = {"confidence": f"{percent(classes.confidence.mean())}%"}
        console.print(text_table([class_cells(figures) | confidence]))
    if scores.ratings:
        console.print(text_table([rating_cells(figures, name) for name in scores.ratings]))
    console.print(
        f"{len(scores.table):,} clips. {scores.interval_scope}",
        *(f"Marked: {mark}." for mark in marks_of(result.flags)),
    )
    if classes:
        recalls = classes.by_class()
        rows = [
            {"": label, **counts, "recall ": f"{percent(recalls[label]['recall'])}%"}
            for label, counts in classes.confusion().items()
        ]
        console.print("\nEach row is a class, and each column the label that its clips got.")
        console.print(text_table(rows))
    for note in result.notes:
        console.print(printable(note))


def _listed(source: Source, key: str, model: Model) -> Listing:
    """Unless ratings are named, the model's own are scored where the recordings have them all."""
    if source.ratings or not model.ratings:
        return list_source(source, key)
    try:
        return list_source(replace(source, ratings=tuple(model.ratings)), key)
    except SerError:
        if not model.classes:
            raise
    return list_source(source, key)


def _in_the_models_terms(
    clips: pd.DataFrame, classes: list[str], ratings: list[str], notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The clips with a class or a rating that the model has, and the classes that it lacks."""
    labels, rated = classes_of(clips), ratings_of(clips)
    matches = matched(labels, classes)
    known = clips["label"].isin(matches) | rated.filter(ratings).notna().any(axis=1)
    if not known.any() and labels and classes:
        raise SerError(
            f"The model has none of these classes: {some(labels)}. It has {', '.join(classes)}. "
            "Rename yours, as in --set 'corpus.classes={furious: anger}'."
        )
    if not known.any():
        raise SerError(
            f"The model predicts {', '.join([*classes, *ratings])}, and the recordings have "
            f"{some([*labels, *rated])}. Choose columns with --column NAME=HEADER."
        )
    notes += guesses(matches)
    notes += [f"The model does not predict {name}." for name in rated if name not in ratings]
    if unscored := [name for name in ratings if name not in rated]:
        notes.append(
            f"Not scored: {some(unscored)}. To score any that the recordings "
            "have, name them in corpus.ratings."
        )
    renamed = clips.assign(label=[matches.get(label, "") for label in clips["label"]])
    return renamed[known], [label for label in labels if label not in matches]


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


def _predictions(model: Model, clips: pd.DataFrame, adapt: bool, classes: Classes) -> pd.DataFrame:
    units = clips["speaker" if adapt and model.adapts_by_speaker() else "corpus"]
    calls = [own for _, own in clips.groupby(units)]
    clips = pd.concat(calls, ignore_index=True)
    streams = (
        model.stream((signal for _, signal in signals(own)), RATE, adapt=adapt, classes=classes)
        for own in calls
    )
    found = list(progress(chain.from_iterable(streams), "Labelling", len(clips)))
    return predictions_table(clips, found, Vocabulary(model.limited_to(classes), model.ratings))


def _findings(scores: Scores, possible: list[str]) -> list[str]:
    table, notes = scores.table, []
    if silent := table["id"][table["predicted"] == NO_SPEECH].tolist():
        effects = {"count as misses": scores.classes, "get no ratings": scores.ratings}
        effect = " and ".join(text for text, applies in effects.items() if applies)
        notes.append(f"{len(silent):,} clip(s) with no speech {effect}: {some(silent)}.")
    if unfamiliar := table["unfamiliar"].sum():
        notes.append(
            f"{unfamiliar:,} clip(s) are unfamiliar, unlike the model's training data, and have "
            "less certain answers. A model trained on recordings like these should do better."
        )
    for name, own in scores.ratings.items():
        low, high = own.low.min(), own.high.max()
        if np.mean((own.true < low) | (own.true > high)) > OFF_SCALE:
            notes.append(
                f"Your {name} runs from {own.true.min():.3g} to {own.true.max():.3g}, and the "
                f"model's intervals from {low:.3g} to {high:.3g}. If the scales differ, only "
                "Pearson's r means anything."
            )
    if scores.classes and 1 < len(present := classes_of(table)) < len(possible):
        table = scores.classes.table
        limited = np.where(table["predicted"] == NO_SPEECH, NO_SPEECH, among(table, present)[0])
        uar, option = percent(metrics.uar(table["label"], limited)), ",".join(present)
        notes.append(f"Among only the recordings' classes, UAR is {uar}% (--classes {option}).")
    return notes
