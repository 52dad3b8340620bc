"""The page that travels with a bundle."""

from typing import Any

from ser.bundle.storage import Bundle
from ser.core import layout
from ser.core.tables import DataFolder, Record
from ser.core.text import markdown_table, markdown_text
from ser.evaluation.marks import MARKS, MEANINGS
from ser.evaluation.rounding import NO_INTERVAL, fraction, interval_text
from ser.evaluation.transfer import left_out_corpora

LIMITS = [
    "Acted speech is not real life. Actors exaggerate, and a model that learned from them scores "
    "far lower on spontaneous speech.",
    "A label is a guess at how a voice sounds, not at what a person feels. It is not for decisions "
    "about people.",
    "The model gives one of its own classes to any speech, and its scores hold only for speakers, "
    "languages and recordings like its training data.",
]
SHARE_ALIKE = "CC BY-NC-SA 4.0"


def model_card(bundle: Bundle, data: DataFolder) -> str:
    manifest, corpus = data.read(layout.MANIFEST)
    predictions, made = data.read(layout.predictions(bundle.system))
    folds = data.read(layout.FOLDS)[1]
    scores = bundle.held_out
    adapt = " --adapt" if made.get("adapted") else ""
    speakers = manifest["speaker"].nunique() if corpus["speakers_known"] else "unknown"
    counts = manifest["label"].value_counts().sort_index()
    sections = {
        "Data": [
            f"{', '.join(corpus['corpora'])}: {len(manifest):,} clips, "
            f"{manifest['duration'].sum() / 60:.1f} minutes, {speakers} speakers.",
            f"Classes: {', '.join(f'{label} ({count})' for label, count in counts.items())}.",
            f"Features: {', '.join(group.group for group in bundle.features)}.",
            *corpus["notes"],
        ],
        "Held-out scores": [*_score_lines(scores, folds, len(manifest)), *made["notes"]],
        "Licences": [
            *_licence_lines(bundle.provenance.licences if bundle.provenance else []),
            *dict.fromkeys(record["licence"] for record in made["features"] if record["licence"]),
        ],
        "Limits": LIMITS,
    }
    blocks = [f"# Speech emotion model: {bundle.system}"]
    blocks += [f"**{MARKS[key].capitalize()}.** {MEANINGS[key]}" for key in MARKS if scores[key]]
    blocks.append(f"    ser predict RECORDINGS --model THIS_FOLDER{adapt}")
    for title, lines in sections.items():
        blocks += [f"## {title}", "\n".join(f"- {markdown_text(line)}" for line in lines)]
        if title == "Held-out scores" and folds["scheme"] == "corpus":
            blocks += _transfer_blocks(list(left_out_corpora(predictions, manifest)))
    return "\n\n".join(blocks) + "\n"


def _licence_lines(licences: list[str]) -> list[str]:
    if any(SHARE_ALIKE in line for line in licences):
        terms = "credit its data, no commercial use, and the same terms for what you make from it"
        return [f"This model is under {SHARE_ALIKE}, from its data: {terms}.", *licences]
    return licences or ["The terms of the training recordings apply."]


def _transfer_blocks(rows: list[dict[str, str]]) -> list[str]:
    method = (
        "Percent, on each corpus with a model that never heard it. The table counts only the "
        "classes that the corpus shares with the others, as `--classes` does. The figures above "
        "count every clip, also of classes that no other corpus has."
    )
    return [method, markdown_table(rows)] if rows else []


def _score_lines(scores: dict[str, Any], folds: Record, clips: int) -> list[str]:
    refit = "The bundled model was then fitted the same way on all clips."
    if "dev_uar" in scores:
        train = clips - scores["clips"] - scores["dev_clips"]
        return [
            f"Fitted on the {train:,} train clips of a given split alone. {refit}",
            f"Test, {scores['clips']:,} clips: {_figures(scores, '')}",
            f"Dev, {scores['dev_clips']:,} clips: {_figures(scores, 'dev_')}",
        ]
    if folds["count"] == 1:
        method = f"On {scores['clips']:,} test clips, after fitting on the other clips"
    else:
        method = f"Pooled over {folds['count']} folds"
    return [f"{method} (scheme: {folds['scheme']}). {refit}", _figures(scores, "")]


def _figures(scores: dict[str, Any], prefix: str) -> str:
    uar, war, f1, ece = (
        fraction(scores[prefix + key]) for key in ("uar", "war", "macro_f1", "ece")
    )
    rest = f"WAR {war}, macro F1 {f1}, calibration error {ece}."
    if interval := interval_text(scores, f"{prefix}uar", fraction):
        return f"UAR {uar} (95% interval {interval}), {rest}"
    return f"UAR {uar}, {rest} {NO_INTERVAL}"
