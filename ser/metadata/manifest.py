"""The manifest: one row for each clip, and what its labels and speakers allow.

No fold or inner fold divides a `session` or a `recording`. Clips that share audio have one
`recording`, a column that manifests of earlier releases lack. An unknown speaker is empty.

A clip with no class has an empty `label`. A rating has a column `rating_<name>`, with NaN where it
is missing, and an attribute has `attribute_<name>`, with "". If any clip is one channel of its
file, `channel` counts from 1, with NaN for the others.
"""

from collections.abc import Iterable, Mapping

import pandas as pd

from ser.errors import SerError, suggestion
from ser.metadata import NO_LABEL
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


def classed(clips: pd.DataFrame) -> pd.DataFrame:
    return clips[clips["label"] != ""]


def ratings_of(clips: pd.DataFrame) -> pd.DataFrame:
    """A column for each rating, under its own name."""
    return _under(clips, RATING)


def predicted_columns(rating: str) -> list[str]:
    """A rating's columns in a table of predictions: its value, and the ends of its interval."""
    return [f"predicted_{rating}{bound}" for bound in ("", "_low", "_high")]


def attributes_of(clips: pd.DataFrame) -> pd.DataFrame:
    return _under(clips, ATTRIBUTE)


def manifest_of(clips: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that only ingestion needs."""
    optional = [c for c in clips if c == "channel" or c.startswith((RATING, ATTRIBUTE))]
    return clips[[*COLUMNS, *optional]]


def _under(clips: pd.DataFrame, prefix: str) -> pd.DataFrame:
    own = [column for column in clips if column.startswith(prefix)]
    return clips[own].rename(columns=lambda column: column.removeprefix(prefix))


def new_class_names(known: Iterable[str], classes: Mapping[str, str | None]) -> dict[str, str]:
    """What `corpus.classes` makes of each known class. A dropped one becomes empty."""
    new_names = {tidy(old).lower(): tidy(new or "").lower() for old, new in classes.items()}
    known = sorted(set(known) - {""})
    for old in new_names:
        if old not in known:
            fix = suggestion(old, known) if known else "The corpus has no classes."
            raise SerError(f"corpus.classes names {old!r}, which no clip has. {fix}")
    return {label: new_names.get(label, label) for label in known}


def with_targets(clips: pd.DataFrame) -> pd.DataFrame:
    """The clips that have a class or a rating."""
    if len(kept := classes_of(clips)) > MOST_CLASSES:
        raise SerError(
            f"The corpus has {len(kept):,} classes, and the most is {MOST_CLASSES}. Check that "
            f"these are labels, or merge them with corpus.classes: {some(kept)}."
        )
    useful = (clips["label"] != "") | ratings_of(clips).notna().any(axis=1)
    if not useful.any():
        raise SerError("corpus.classes drops every class, or every vote ties. Keep at least two.")
    return clips[useful]


def validate(manifest: pd.DataFrame) -> None:
    """Refuse a manifest from which nothing can be learnt."""
    labels, ratings = classes_of(manifest), ratings_of(manifest)
    if len(labels) == 1 or manifest.empty or (not labels and ratings.empty):
        held = f"only one class, {labels[0]}" if labels else "no usable clips"
        message = f"The corpus has {held}. Training needs at least two classes."
        if not ratings.empty:
            message += f" For ratings alone, set corpus.columns.label to {NO_LABEL}."
        raise SerError(message)
    for name, values in ratings.items():
        if values.nunique() < 2:
            held = f"is {values.max():g} for every clip" if values.count() else "is always missing"
            raise SerError(
                f"The rating {name} {held}, so it cannot be learnt. Check its column, or take it "
                "out of corpus.ratings."
            )


def few_without_speaker(clips: pd.DataFrame) -> pd.Series:
    """The clips that speaker folds leave out: those with no speaker, in corpora that have few."""
    unknown = clips["speaker"] == ""
    return unknown & (unknown.groupby(clips["corpus"]).transform("mean") <= MOST_LEFT_OUT)


def concerns(manifest: pd.DataFrame) -> list[str]:
    """What weakens the scores without making them impossible."""
    notes, counts = _speaker_concerns(manifest), classed(manifest)["label"].value_counts()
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
    notes = [
        f"The rating {name} follows the speaker: each has a single value, so a model may learn "
        "voices in its place. Only speaker-disjoint scores mean anything."
        for name, values in ratings_of(manifest).items()
        if _is_one_a_speaker(values, manifest["speaker"])
    ]
    manifest = classed(manifest)
    speakers = manifest.groupby("label")["speaker"].unique()
    if lone := [f"{label} ({who[0]})" for label, who in speakers.items() if len(who) == 1]:
        notes.append(
            f"Only one speaker has the class {some(lone)}. It cannot be learnt while that speaker "
            "is held out. Add speakers, or merge or drop it with corpus.classes."
        )
    if len(manifest) and (manifest.groupby("speaker")["label"].nunique() == 1).all():
        notes.append(
            "The labels follow the speaker: each speaker has a single class, so a model may learn "
            "voices in place of emotions. Only speaker-disjoint scores mean anything."
        )
    return notes


def _is_one_a_speaker(values: pd.Series, speakers: pd.Series) -> bool:
    own = values.groupby(speakers)
    return own.count().max() > 1 and own.nunique().max() == 1
