"""The page that travels with a bundle."""

from collections.abc import Iterator

import pandas as pd

from ser.bundle.encoders import encoder_lines
from ser.bundle.storage import Bundle
from ser.core import layout
from ser.core.tables import DataFolder, Record
from ser.core.text import markdown_table, markdown_text
from ser.evaluation.marks import MARKS, MEANINGS
from ser.evaluation.rounding import NO_INTERVAL, fraction, interval_text, percent
from ser.evaluation.tables import agreement_line
from ser.evaluation.transfer import left_out_corpora
from ser.features.registry import make_group
from ser.metadata.manifest import ratings_of
from ser.splits.parts import TRAIN, in_part, read_clips

LIMITS = [
    "Acted speech is not real life. Actors exaggerate, and a model that learned from them scores "
    "far lower on spontaneous speech.",
    "A label is a guess at how a voice sounds, not at what a person feels. It is not for decisions "
    "about people.",
    "The model gives its own classes or ratings to any speech, and its scores hold only for "
    "speakers, languages and recordings like its training data.",
]
SHARE_ALIKE = "CC BY-NC-SA 4.0"


def model_card(bundle: Bundle, data: DataFolder) -> str:
    manifest, corpus = read_clips(data), data.read(layout.MANIFEST)[1]
    predictions, made = data.read(layout.predictions(bundle.system))
    folds = data.read(layout.FOLDS)[1]
    scores = bundle.held_out
    adapt = " --adapt" if made.get("adapted") else ""
    speakers = manifest["speaker"].nunique() if corpus["speakers_known"] else "unknown"
    sections = {
        "Data": [
            f"{', '.join(corpus['corpora'])}: {len(manifest):,} clips, "
            f"{manifest['duration'].sum() / 60:.1f} minutes, {speakers} speakers.",
            *_target_lines(bundle, manifest),
            f"Features: {', '.join(group.group for group in bundle.features)}.",
            *encoder_lines(make_group(each.group, each.options) for each in bundle.features),
            *corpus["notes"],
        ],
        "Held-out scores": [
            *_score_lines(bundle, folds, manifest),
            *filter(None, [agreement_line(corpus)]),
            *made["notes"],
        ],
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


def _target_lines(bundle: Bundle, manifest: pd.DataFrame) -> list[str]:
    counts = manifest["label"].value_counts()
    classes = [f"{name} ({counts[name]})" for name in sorted(bundle.classes)]
    ratings = [
        f"{name} ({own.min():g} to {own.max():g}, {own.count():,} clips)"
        for name, own in ratings_of(manifest)[bundle.ratings].items()
    ]
    named = {"Classes": classes, "Ratings": ratings}
    return [f"{title}: {', '.join(own)}." for title, own in named.items() if own]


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


def _score_lines(bundle: Bundle, folds: Record, clips: pd.DataFrame) -> list[str]:
    scores, refit = bundle.held_out, "The bundled model was then fitted the same way on all clips."
    if "dev_clips" in scores:
        train = in_part(clips, TRAIN).sum()
        return [
            f"Fitted on the {train:,} train clips of a given split alone. {refit}",
            f"Test, {scores['clips']:,} clips: {' '.join(_figures(bundle, ''))}",
            f"Dev, {scores['dev_clips']:,} clips: {' '.join(_figures(bundle, 'dev_'))}",
        ]
    if folds["count"] == 1:
        method = f"On {scores['clips']:,} test clips, after fitting on the other clips"
    else:
        method = f"Pooled over {folds['count']} folds"
    return [f"{method} (scheme: {folds['scheme']}). {refit}", *_figures(bundle, "")]


def _figures(bundle: Bundle, prefix: str) -> Iterator[str]:
    scores = {k.removeprefix(prefix): v for k, v in bundle.held_out.items() if k.startswith(prefix)}

    def sentence(title: str, key: str, rest: str) -> str:
        if interval := interval_text(scores, key, fraction):
            return f"{title} {fraction(scores[key])} (95% interval {interval}), {rest}"
        return f"{title} {fraction(scores[key])}, {rest} {NO_INTERVAL}"

    if "uar" in scores:
        war, f1, ece = (fraction(scores[key]) for key in ("war", "macro_f1", "ece"))
        yield sentence("UAR", "uar", f"WAR {war}, macro F1 {f1}, calibration error {ece}.")
    for name in bundle.ratings:
        if f"ccc_{name}" in scores:
            r, mae, held = (scores[f"{key}_{name}"] for key in ("pearson", "mae", "coverage"))
            rest = f"Pearson's r {fraction(r)}, mean absolute error {mae:#.3g}. "
            rest += f"Its 90% intervals held {percent(held)}% of the ratings."
            yield sentence(f"{name}: CCC", f"ccc_{name}", rest)
