"""Gather the report's parts and fill in its template."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ser.core import layout
from ser.core.files import write_text
from ser.core.tables import DataFolder, Record, read_ids, rows_by_id
from ser.core.text import counted
from ser.evaluation.marks import MARKS, MEANINGS, marked_systems
from ser.evaluation.outputs import read_curves
from ser.evaluation.rounding import NO_INTERVAL, fraction, percent, points
from ser.evaluation.scoring import SystemScores, read_systems
from ser.explanation.explain import Explanation
from ser.explanation.ranking import Ranking, interval_of, score_of
from ser.explanation.suspects import CLASS, CONFIDENT_ODDS, write_suspects
from ser.metadata.manifest import classes_of, ratings_of
from ser.report import charts, listening, ratings, recipe, scores, verdict
from ser.splits.parts import DEV, TEST, TRAIN, read_clips

MOST_LINES, MOST_SUSPECTS = 50, 12
SCHEMES = {
    "speaker": "split by speaker",
    "stratified": "stratified by class",
    "file": "read from a file",
    "corpus": "split by corpus",
}


def write_report(
    data: Path, names: Sequence[str], path: Path, parameters: Mapping[str, Any] | None = None
) -> None:
    """Write the page, and the suspects' table beside it."""
    systems = read_systems(data, names)
    manifest, audio = read_clips(DataFolder(data)), data / layout.AUDIO
    rows_by_id(read_ids(audio), manifest["id"], audio)
    classes = scores.largest_classes(manifest)
    found = Explanation(data, systems, manifest, classes)
    summaries = {system.name: system.summary for system in systems}
    first, rated = found.rankings[0], [own for own in found.rankings if own.target.rating]
    corpus, folds = first.lead.corpus, first.lead.folds
    class_parts = (
        {} if first.target.rating else _class_parts(data, manifest, systems, first, classes)
    )
    suspects = found.suspects[found.suspects["disputed"]].head(MOST_SUSPECTS).to_dict("records")
    mistakes = [clip for own in class_parts.get("mistakes", {}).values() for clip in own]
    page = _template().render(
        corpus=corpus,
        protocol=_protocol(manifest, corpus, folds),
        warnings=[(MARKS[f], own, MEANINGS[f]) for f, own in marked_systems(summaries).items()],
        notes=_notes(corpus, folds, systems),
        systems=systems,
        left_out=[name for name in names if name not in summaries],
        summaries=summaries,
        lead=first.lead,
        clip_count=len(manifest),
        found=found,
        suspects=suspects,
        recordings=listening.recordings(data, [*suspects, *mistakes]),
        by_class=class_parts,
        by_rating=_rating_parts(rated) if rated else {},
        learning_charts=[charts.learning_curve(curve) for curve in found.curves],
        parameters=recipe.parameters(parameters or {}),
        versions=recipe.versions(systems),
    )
    write_suspects(found.suspects, path.with_name(layout.SUSPECTS.name))
    write_text(path, page)


def _class_parts(
    data: Path,
    manifest: pd.DataFrame,
    systems: list[SystemScores],
    ranking: Ranking,
    classes: list[str],
) -> dict[str, Any]:
    own = {system.name: system.classes for system in systems if system.classes}
    curves = [curve for system in systems for curve in read_curves(data, system)]
    return {
        "ranking": ranking,
        "classes": classes,
        "count": len(classes_of(manifest)),
        "confusions": {name: scores.confusion(each, classes) for name, each in own.items()},
        "recalls": {name: each.by_class() for name, each in own.items()},
        "speakers": scores.speakers([*own.values()], own[ranking.lead.name], classes),
        "folds": [charts.fold_boxes(systems, score) for score in ("uar", "war")],
        "reliability": [charts.reliability(name, each) for name, each in own.items()],
        "curves": [charts.curve(stage, losses) for stage, losses in curves],
        "fusion": charts.fusion_view(data, manifest, classes),
        "reliance": next((s.record["reliance"] for s in systems if "reliance" in s.record), {}),
        "spectra": listening.class_differences(data, manifest, classes),
        "attention": listening.attention(data, systems, classes),
        "mistakes": listening.mistakes(manifest, own),
    }


def _rating_parts(rankings: list[Ranking]) -> dict[str, Any]:
    return {
        "rankings": rankings,
        "scatter": [ratings.true_against_predicted(ranking) for ranking in rankings],
        "folds": list(filter(None, map(ratings.fold_boxes, rankings))),
        "speakers": ratings.speakers(rankings),
    }


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, fraction=fraction, points=points, counted=counted)
    environment.filters.update(score=score_of, interval=interval_of, amount="{:#.3g}".format)
    environment.globals.update(words=verdict, no_interval=NO_INTERVAL, most_lines=MOST_LINES)
    environment.globals.update(markers=charts.MARKERS, most_points=charts.MOST_POINTS)
    environment.globals.update(class_target=CLASS, confident_odds=CONFIDENT_ODDS)
    return environment.get_template("report.html")


def _protocol(manifest: pd.DataFrame, corpus: Record, folds: Record) -> str:
    speakers = len(set(manifest["speaker"]) - {""})
    classes, rated = len(classes_of(manifest)), [*ratings_of(manifest)]
    facts = [
        " + ".join(corpus["corpora"]),
        counted(len(manifest), "clip"),
        *([counted(classes, "class", "classes")] if classes else []),
        *([f"rated for {', '.join(map(str, rated))}"] if rated else []),
        counted(speakers, "speaker") if speakers else "speakers unknown",
        _division(manifest, folds),
    ]
    if corpus["skipped"]:
        facts.append(f"{counted(len(corpus['skipped']), 'file')} skipped")
    return " · ".join(facts)


def _division(manifest: pd.DataFrame, folds: Record) -> str:
    if "split" not in manifest:
        is_random = folds["scheme"] == "stratified" and not classes_of(manifest)
        how = "drawn at random" if is_random else SCHEMES[folds["scheme"]]
        return f"{counted(folds['count'], 'fold')} {how}"
    sizes = manifest["split"].value_counts()
    parts = [f"{sizes[part]:,} {part}" for part in (TRAIN, DEV, TEST) if part in sizes]
    return f"a given split: {', '.join(parts)}"


def _notes(corpus: Record, folds: Record, systems: list[SystemScores]) -> list[str]:
    notes = [*corpus["notes"], *folds.get("notes", [])]
    for system in systems:
        notes += [f"{system.name}: {note}" for note in system.record.get("notes", [])]
    if corpus["acted"]:
        notes.append("The emotions are acted. Expect lower scores on spontaneous speech.")
    return notes
