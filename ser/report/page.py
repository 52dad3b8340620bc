"""Gather the report's parts and fill in its template."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd

from ser.core import layout
from ser.core.files import write_text
from ser.core.tables import DataFolder, Record, read_ids, rows_by_id
from ser.evaluation.marks import MARKS, MEANINGS, marked_systems
from ser.evaluation.outputs import read_curves
from ser.evaluation.rounding import NO_INTERVAL, fraction, percent
from ser.evaluation.scoring import SystemScores, read_systems
from ser.report import charts, listening, scores
from ser.splits.parts import DEV, TEST, TRAIN, read_clips

MOST_LINES = 50
SCHEMES = {
    "speaker": "split by speaker",
    "stratified": "stratified by class",
    "file": "read from a file",
    "corpus": "split by corpus",
}


def write_report(data: Path, names: Sequence[str], path: Path) -> None:
    systems = read_systems(data, names)
    manifest, audio = read_clips(DataFolder(data)), data / layout.AUDIO
    rows_by_id(read_ids(audio), manifest["id"], audio)
    summaries = {system.name: system.summary for system in systems}
    # Where there is room for only one system, it is the one with the highest UAR.
    lead = max(systems, key=lambda system: system.summary["uar"])
    corpus, folds = lead.corpus, lead.folds
    classes = scores.largest_classes(manifest["label"])
    curves = [curve for system in systems for curve in read_curves(data, system)]
    page = _template().render(
        corpus=corpus,
        protocol=_protocol(manifest, corpus, folds),
        warnings=[(MARKS[f], own, MEANINGS[f]) for f, own in marked_systems(summaries).items()],
        notes=_notes(corpus, folds, systems),
        systems=systems,
        summaries=summaries,
        lead=lead,
        classes=classes,
        clip_count=len(manifest),
        class_count=manifest["label"].nunique(),
        confusions={system.name: scores.confusion(system, classes) for system in systems},
        class_scores={system.name: system.classes.by_class() for system in systems},
        speakers=scores.speakers(systems, lead, classes),
        fold_charts=[charts.fold_boxes(systems, score) for score in ("uar", "war")],
        reliability_charts=[charts.reliability(system) for system in systems],
        curve_charts=[charts.curve(stage, losses) for stage, losses in curves],
        fusion=charts.fusion_view(data, manifest, classes),
        spectra=listening.class_differences(data, manifest, classes),
        attention=listening.attention(data, systems, classes),
        mistakes=listening.mistakes(data, manifest, systems),
        markers=charts.MARKERS,
        most_lines=MOST_LINES,
        no_interval=NO_INTERVAL,
    )
    write_text(path, page)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, fraction=fraction, counted=_counted)
    return environment.get_template("report.html")


def _protocol(manifest: pd.DataFrame, corpus: Record, folds: Record) -> str:
    speakers = len(set(manifest["speaker"]) - {""})
    facts = [
        " + ".join(corpus["corpora"]),
        _counted(len(manifest), "clip"),
        _counted(manifest["label"].nunique(), "class", "classes"),
        _counted(speakers, "speaker") if speakers else "speakers unknown",
        _division(manifest, folds),
    ]
    if corpus["skipped"]:
        facts.append(f"{_counted(len(corpus['skipped']), 'file')} skipped")
    return " · ".join(facts)


def _division(manifest: pd.DataFrame, folds: Record) -> str:
    if "split" not in manifest:
        return f"{_counted(folds['count'], 'fold')} {SCHEMES[folds['scheme']]}"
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


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
