"""The manifest: one row for each clip, and what its labels and speakers allow.

No fold or inner fold divides a `session` or a `recording`. Clips that share audio have one
`recording`, a column that manifests of earlier releases lack. An unknown speaker is empty.

A clip with no class has an empty `label`. A rating has a column `rating_<name>`, with NaN where it
is missing, and an attribute has `attribute_<name>`, with "".
"""

from collections.abc import Mapping

import pandas as pd

from ser.errors import SerError, suggestion
from ser.metadata.text import some, tidy

COLUMNS = [
    *("id", "corpus", "path", "start", "end"),
    *("speaker", "session", "label", "audio_hash", "duration", "recording"),
]
RATING, ATTRIBUTE = "rating_", "attribute_"
MOST_CLASSES = 100
MOST_LEFT_OUT = 0.2


def classes_of(clips: pd.DataFrame) -> list[str]:
    return sorted(set(clips["label"]) - {""})


def ratings_of(clips: pd.DataFrame) -> pd.DataFrame:
    """A column for each rating, under its own name."""
    return _under(clips, RATING)


def predicted_columns(rating: str) -> list[str]:
    """A rating's columns in a table of predictions: its value, and the ends of its interval."""
    return [f"predicted_{rating}{bound}" for bound in ("", "_low", "_high")]


def attributes_of(clips: pd.DataFrame) -> pd.DataFrame:
    return _under(clips, ATTRIBUTE)


def _under(clips: pd.DataFrame, prefix: str) -> pd.DataFrame:
    own = [column for column in clips if column.startswith(prefix)]
    return clips[own].rename(columns=lambda column: column.removeprefix(prefix))


def map_classes(clips: pd.DataFrame, classes: Mapping[str, str | None]) -> pd.DataFrame:
    """Rename and merge classes, and drop those that map to nothing."""
    new_names = {tidy(old).lower(): tidy(new or "").lower() for old, new in classes.items()}
    known = sorted(set(clips["label"]))
    for old in new_names:
        if old not in known:
            raise SerError(
                f"corpus.classes names {old!r}, which no clip has. {suggestion(old, known)}"
            )
    labels = clips["label"].map(lambda label: new_names.get(label, label))
    kept = sorted(set(labels) - {""})
    if not kept:
        raise SerError("corpus.classes drops every class. Keep at least two.")
    if len(kept) > MOST_CLASSES:
        raise SerError(
            f"The corpus has {len(kept):,} classes, and the most is {MOST_CLASSES}. Check that "
            f"these are labels, or merge them with corpus.classes: {some(kept)}."
        )
    return clips.assign(label=labels)[labels != ""]


def validate(manifest: pd.DataFrame) -> None:
    """Refuse a manifest from which nothing can be learnt."""
    labels = sorted(set(manifest["label"]))
    if len(labels) < 2:
        held = f"only one class, {labels[0]}" if labels else "no usable clips"
        raise SerError(f"The corpus has {held}. Training needs at least two classes.")


def few_without_speaker(clips: pd.DataFrame) -> pd.Series:
    """The clips that speaker folds leave out: those with no speaker, in corpora that have few."""
    unknown = clips["speaker"] == ""
    return unknown & (unknown.groupby(clips["corpus"]).transform("mean") <= MOST_LEFT_OUT)


def concerns(manifest: pd.DataFrame) -> list[str]:
    """What weakens the scores without making them impossible."""
    notes, counts = _speaker_concerns(manifest), manifest["label"].value_counts()
    if single := sorted(counts.index[counts == 1]):
        notes.append(f"Only one clip has the class {some(single)}. Is it misspelt?")
    return notes


def _speaker_concerns(manifest: pd.DataFrame) -> list[str]:
    unknown = manifest["speaker"] == ""
    which = f"{unknown.sum():,} clip(s): {some(sorted(manifest['id'][unknown]))}"
    if (unknown & ~few_without_speaker(manifest)).any():
        return [
            f"No speaker is known for {'any clip' if unknown.all() else which}. Give speakers in "
            "a column or a file-name pattern, or set folds.scheme to stratified; speakers may "
            "then overlap, which inflates scores."
        ]
    if unknown.any():
        return [
            f"No speaker is known for {which}. Speaker folds leave them out. Other schemes keep "
            "them, and speakers may then overlap.",
            *_speaker_concerns(manifest[~unknown]),
        ]
    if manifest["speaker"].nunique() == 1:
        return ["All clips have one speaker, so no score can say how other voices will fare."]
    notes = []
    speakers = manifest.groupby("label")["speaker"].unique()
    if lone := [f"{label} ({who[0]})" for label, who in speakers.items() if len(who) == 1]:
        notes.append(
            f"Only one speaker has the class {some(lone)}. It cannot be learnt while that speaker "
            "is held out. Add speakers, or merge or drop it with corpus.classes."
        )
    if (manifest.groupby("speaker")["label"].nunique() == 1).all():
        notes.append(
            "The labels follow the speaker: each speaker has a single class, so a model may learn "
            "voices in place of emotions. Only speaker-disjoint scores mean anything."
        )
    return notes
