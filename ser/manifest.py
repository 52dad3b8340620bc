"""The manifest: one row for each clip, and what its labels and speakers allow."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ser.errors import SerError, suggestion
from ser.metadata.sheets import tidy

COLUMNS = [
    *("id", "corpus", "path", "start", "end"),
    *("speaker", "session", "label", "audio_hash", "duration"),
]
MOST_NAMED = 10
MOST_CLASSES = 100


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
    if not (labels != "").any():
        raise SerError("corpus.classes drops every class. Keep at least two.")
    return clips.assign(label=labels)[labels != ""]


def limit_classes(clips: pd.DataFrame) -> None:
    if len(labels := sorted(set(clips["label"]))) > MOST_CLASSES:
        raise SerError(
            f"The corpus has {len(labels):,} classes, and the most is {MOST_CLASSES}. Check that "
            f"these are labels, or merge them with corpus.classes: {some(labels)}."
        )


def validate(manifest: pd.DataFrame) -> None:
    """Refuse a manifest from which nothing can be learnt."""
    labels = sorted(set(manifest["label"]))
    if len(labels) < 2:
        held = f"only one class, {labels[0]}" if labels else "no usable clips"
        raise SerError(f"The corpus has {held}. Training needs at least two classes.")


def concerns(manifest: pd.DataFrame) -> list[str]:
    """What weakens the scores without making them impossible."""
    return [*_speaker_concerns(manifest), *_class_concerns(manifest), *_twin_concerns(manifest)]


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _speaker_concerns(manifest: pd.DataFrame) -> list[str]:
    unknown = manifest["speaker"] == ""
    if unknown.any():
        which = "any clip" if unknown.all() else some(sorted(manifest["id"][unknown]))
        return [
            f"No speaker is known for {which}. Add a speaker column or a file-name pattern, or "
            "set folds.scheme to stratified; speakers may then overlap, which inflates scores."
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


def _class_concerns(manifest: pd.DataFrame) -> list[str]:
    counts = manifest["label"].value_counts()
    single = sorted(counts.index[counts == 1])
    return [f"Only one clip has the class {some(single)}. Is it misspelt?"] if single else []


def _twin_concerns(manifest: pd.DataFrame) -> list[str]:
    twins = manifest[manifest["audio_hash"].duplicated(keep=False)].groupby("audio_hash")
    names = twins["id"].agg(lambda ids: " = ".join(sorted(ids)[:MOST_NAMED]))
    disputed = twins["label"].nunique() > 1
    kinds = {"one label": names[~disputed], "different labels": names[disputed]}
    return [
        f"The same audio has several names and {kind}: {some(sorted(found))}. "
        "Such clips stay in one fold."
        for kind, found in kinds.items()
        if len(found)
    ]
