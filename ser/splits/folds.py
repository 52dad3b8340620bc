"""Which clips each fold holds out."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.core.tables import Record
from ser.errors import SerError, listed, suggestion
from ser.metadata.manifest import classes_of, validate
from ser.metadata.text import some
from ser.splits.folds_table import TRAINING_ONLY, read_folds
from ser.splits.groups import inseparable, people
from ser.splits.learnable import check_parts
from ser.splits.settings import FoldSettings


def assign(
    manifest: pd.DataFrame,
    record: Record,
    settings: FoldSettings,
    seed: int,
    columns: Mapping[str, Any] | None = None,
) -> tuple[pd.DataFrame, Record]:
    """Each clip's test fold, in the manifest's order. Fold -1 is only ever trained on.

    A table of train, dev and test gives fold 1 to both dev and test, and a `split` column.
    """
    validate(manifest)
    clips = manifest.reset_index(drop=True)
    given: dict[str, np.ndarray] = {}
    match settings.scheme:
        case "speaker":
            folds, notes = _by_speaker(clips, settings.count)
        case "stratified":
            folds, notes = _stratified(clips, settings.count, seed), []
        case "file":
            if not settings.file:
                raise SerError("folds.scheme is file, so set folds.file to a table of id,fold.")
            given, notes = read_folds(Path(settings.file).expanduser(), clips, columns or {})
            folds = given.pop("fold")
        case "corpus":
            folds, notes = _by_corpus(clips, settings.test)
    if settings.file and settings.scheme != "file":
        notes.append(f"folds.file is not used, as folds.scheme is {settings.scheme}, not file.")
    clips = clips.assign(fold=folds, **given)
    _refuse_shared_audio(clips)
    notes += check_parts(clips)
    # Dev and test share a fold, so a speaker who is in both is no overlap.
    persons = people(clips, record.get("namesakes", {}))
    overlap = not record["speakers_known"] or clips["fold"].groupby(persons).nunique().max() > 1
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    return clips[["id", "fold", *given]], {
        "scheme": settings.scheme,
        "count": len(set(folds) - {TRAINING_ONLY}),
        "speakers_overlap": bool(overlap),
        "notes": notes,
    }


def _by_speaker(clips: pd.DataFrame, count: int) -> tuple[np.ndarray, list[str]]:
    unknown = clips["speaker"] == ""
    if unknown.any():
        which = f"{unknown.sum():,} of {len(clips):,} clips, too many to leave out: "
        which = "any clip" if unknown.all() else which + some(sorted(clips["id"][unknown]))
        raise SerError(
            f"folds.scheme is speaker, but no speaker is known for {which}. Give speakers in "
            "the label table, set corpus.pattern (such as {speaker}_*.wav), or set "
            "folds.scheme to stratified and accept that speakers may overlap."
        )
    notes = [
        f"Speakers {some(sorted(joined))} share audio, so they are held out together."
        for joined in clips.groupby(inseparable(clips, "speaker"))["speaker"].unique()
        if len(joined) > 1
    ]
    groups = inseparable(clips, "speaker", "session")
    if (found := groups.max() + 1) < 2:
        raise SerError(
            "Speaker-disjoint folds need two or more speakers who share no audio and no session. "
            f"Add speakers, or set folds.scheme to stratified.{listed(notes)}"
        )
    return _deal(groups, np.zeros(found, int), np.arange(found), count), notes


def _stratified(clips: pd.DataFrame, count: int, seed: int) -> np.ndarray:
    groups = inseparable(clips)
    # Classes are numbered by their audio, so that renaming one moves no clip.
    ordered = clips.assign(group=groups).sort_values(["audio_hash", "label"])
    classes, _ = pd.factorize(ordered.groupby("group")["label"].first())
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    return _deal(groups, classes, shuffled, count)


def _by_corpus(clips: pd.DataFrame, test: tuple[str, ...]) -> tuple[np.ndarray, list[str]]:
    corpora = sorted(set(clips["corpus"]))
    for name in test:
        if name not in corpora:
            raise SerError(f"folds.test names {name!r}, with no clips. {suggestion(name, corpora)}")
    held_out = clips["corpus"].isin(test)
    if held_out.all() or len(corpora) < 2:
        raise SerError(
            "folds.scheme is corpus, so folds.test must be empty or name some but not all of "
            f"two or more corpora. There are: {', '.join(corpora)}. Add others with corpus.more."
        )
    if not test:
        return np.searchsorted(corpora, clips["corpus"]) + 1, []
    tested, trained = set(classes_of(clips[held_out])), set(classes_of(clips[~held_out]))
    drops = ", ".join(f"{label}: null" for label in sorted(tested ^ trained))
    fix = f"To keep to the shared classes, add {{{drops}}} to corpus.classes."
    if not tested or not trained:  # One side has ratings alone.
        return np.where(held_out, 1, TRAINING_ONLY), []
    if tested - trained:
        raise SerError(f"Only the test corpora have {some(sorted(tested - trained))}. {fix}")
    notes = [f"Only the training corpora have {some(sorted(trained - tested))}. {fix}"]
    return np.where(held_out, 1, TRAINING_ONLY), notes if drops else []


def _deal(groups: np.ndarray, classes: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    """Give each group, largest first, to the fold with least of its class, then least of all."""
    # scikit-learn's GroupKFold breaks ties otherwise, which would move users' folds.
    sizes = np.bincount(groups)
    loads = np.zeros((classes.max() + 1, min(count, len(sizes))), int)
    fold_of = np.zeros(len(sizes), int)
    for group in np.lexsort((order, classes, -sizes)):
        fold = np.lexsort((loads.sum(axis=0), loads[classes[group]]))[0]
        loads[classes[group], fold] += sizes[group]
        fold_of[group] = fold + 1
    return fold_of[groups]


def _refuse_shared_audio(clips: pd.DataFrame) -> None:
    groups = inseparable(clips)
    side = "split" if "split" in clips else "fold"
    parted = (clips[side].groupby(groups).transform("nunique") > 1).to_numpy()
    if parted.any():
        sets = [some(sorted(ids)) for _, ids in clips["id"][parted].groupby(groups[parted])]
        raise SerError(
            f"These clips share audio but lie in different {side}s, so a model would be tested on "
            f"what it was trained or chosen on. Put each set in one {side}, or keep one of it:"
            + listed(sets)
        )
