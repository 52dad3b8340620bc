"""Whether each training part has the classes and ratings that its held-out clips ask for."""

from collections.abc import Iterator

import pandas as pd

from ser.errors import SerError
from ser.metadata.manifest import classed, ratings_of
from ser.metadata.text import some
from ser.splits.folds_table import TRAINING_ONLY


def check_parts(clips: pd.DataFrame) -> list[str]:
    """Refuse folds that cannot be fitted or scored, and note what weakens the others."""
    if (clips["fold"] == TRAINING_ONLY).all():
        if "split" in clips:
            raise SerError("The split holds out no clips. Mark some as test.")
        raise SerError("The folds hold out no clips. Give some a fold other than -1.")
    _check_ratings(clips)
    notes = list(_thin_ratings(clips))
    if (labelled := classed(clips)).empty:
        return notes
    if not _is_scored(labelled).any():
        raise SerError(
            "No held-out clip has a class, so the classes cannot be scored. Choose other folds, "
            "or set corpus.columns.label to none for ratings alone."
        )
    check_classes = _check_split_classes if "split" in clips else _check_training_classes
    return notes + check_classes(labelled)


def _is_scored(clips: pd.DataFrame) -> pd.Series:
    return clips["split"] == "test" if "split" in clips else clips["fold"] != TRAINING_ONLY


def _check_ratings(clips: pd.DataFrame) -> None:
    fix = "Choose other folds, rate more clips, or take it out of corpus.ratings."
    for name, values in ratings_of(clips).items():
        if values[_is_scored(clips)].isna().all():
            raise SerError(f"No held-out clip has the rating {name}. {fix}")
        ranges = values.groupby(clips["fold"]).agg(["min", "max"])
        for fold in ranges.index.drop(TRAINING_ONLY, errors="ignore"):
            trained = ranges.drop(fold)
            if not trained["min"].min() < trained["max"].max():
                held = "only one value" if trained["min"].count() else "no value"
                part = _without(fold, clips)
                raise SerError(f"{part}, {held} of the rating {name} is left to train on. {fix}")


def _thin_ratings(clips: pd.DataFrame) -> Iterator[str]:
    """A fit learns a rating's scale by predicting each training speaker from the others."""
    for name, values in ratings_of(clips).items():
        rated = clips.loc[values.notna(), ["fold", "session"]].drop_duplicates()
        for fold in sorted(set(rated["fold"]) - {TRAINING_ONLY}):
            voices = set(rated["session"][rated["fold"] != fold])
            if len(voices) == 1 < clips["session"][clips["fold"] != fold].nunique():
                yield (
                    f"{_without(fold, clips)}, only one speaker has the rating {name}, so it can "
                    "hardly be learnt. Rate more speakers, or take it out of corpus.ratings."
                )
                break


def _without(fold: object, clips: pd.DataFrame) -> str:
    return "In the train part" if "split" in clips else f"With fold {fold} held out"


def _check_training_classes(clips: pd.DataFrame) -> list[str]:
    """Refuse folds that cannot be scored, and note classes that a fold cannot learn."""
    counts = pd.crosstab(clips["fold"], clips["label"])
    tested = counts.drop(index=TRAINING_ONLY, errors="ignore")
    trained = (counts.sum() - tested) > 0
    if not ((tested > 0) & trained).any(axis=None):
        raise SerError(
            "No held-out clip has a class that its training part has: the labels follow the "
            "speaker or the fold. Each class needs clips in at least two folds."
        )
    for fold, classes in trained.sum(axis=1).items():
        if classes < 2:
            raise SerError(
                f"With fold {fold} held out, fewer than two classes are left to train on. "
                "Add speakers who have the other classes, or choose other folds."
            )
    return [
        f"Fold {fold} holds every clip of {some(list(trained.columns[~has]))}, so those clips "
        "cannot be predicted correctly."
        for fold, has in trained.iterrows()
        if not has.all()
    ]


def _check_split_classes(clips: pd.DataFrame) -> list[str]:
    """Refuse a split whose dev or test part cannot be scored, and note what train lacks."""
    training = clips["fold"] == TRAINING_ONLY
    trained = set(clips["label"][training])
    if len(trained) < 2:
        raise SerError("The split's train part has fewer than two classes. Mark more as train.")
    notes = []
    for part, labels in clips[~training].groupby("split")["label"]:
        if trained.isdisjoint(labels):
            raise SerError(f"No clip of the split's {part} part has a class that train has.")
        if unseen := sorted(set(labels) - trained):
            notes.append(
                f"The split's {part} part has {some(unseen)}, which train lacks, so those clips "
                "cannot be predicted correctly."
            )
    return notes
