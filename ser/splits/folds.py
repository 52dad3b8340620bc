"""Which clips each fold holds out."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ser.errors import SerError, listed, suggestion
from ser.manifest import some, validate
from ser.settings import UNSET_PATH, FoldSettings
from ser.splits.folds_table import TRAINING_ONLY, read_folds
from ser.tables import Record

Split = tuple[np.ndarray, list[str]]


def assign(
    manifest: pd.DataFrame,
    record: Record,
    settings: FoldSettings,
    seed: int,
    columns: Mapping[str, Any] | None = None,
) -> tuple[pd.DataFrame, Record]:
    """Each clip's test fold, in the manifest's order. Fold -1 is only ever trained on."""
    validate(manifest)
    clips = manifest.reset_index(drop=True)
    given: dict[str, np.ndarray] = {}
    match settings.scheme:
        case "speaker":
            folds, notes = _by_speaker(clips, settings.count)
        case "stratified":
            folds, notes = _stratified(clips, settings.count, seed)
        case "file":
            given, notes = _from_file(clips, settings.file, columns or {})
            folds = given.pop("fold")
        case "corpus":
            folds, notes = _by_corpus(clips, settings.test)
    clips = clips.assign(fold=folds, **given)
    _refuse_shared_audio(clips)
    notes += _check_training_classes(clips)
    overlap = not record["speakers_known"] or clips.groupby("speaker")["fold"].nunique().max() > 1
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    return clips[["id", "fold", *given]], {
        "scheme": settings.scheme,
        "count": len(set(folds) - {TRAINING_ONLY}),
        "speakers_overlap": bool(overlap),
        "notes": notes,
    }


def _by_speaker(clips: pd.DataFrame, count: int) -> Split:
    unknown = clips["session"] == ""
    if unknown.any():
        which = "any clip" if unknown.all() else some(sorted(clips["id"][unknown]))
        raise SerError(
            f"folds.scheme is speaker, but no speaker is known for {which}. Add a speaker column "
            "to the label table, set corpus.pattern (such as {speaker}_*.wav), or set "
            "folds.scheme to stratified and accept that speakers may overlap."
        )
    groups = _inseparable(clips, "session")
    sessions = clips.groupby(groups)["session"].unique()
    notes = [
        f"Speakers {some(sorted(joined))} share audio, so they are held out together."
        for joined in sessions
        if len(joined) > 1
    ]
    if len(sessions) < 2:
        raise SerError(
            "Speaker-disjoint folds need two or more speakers who share no audio. "
            f"Add speakers, or set folds.scheme to stratified.{listed(notes)}"
        )
    return _deal(groups, np.zeros(len(sessions), int), np.arange(len(sessions)), count), notes


def _stratified(clips: pd.DataFrame, count: int, seed: int) -> Split:
    groups = _inseparable(clips)
    # Classes are numbered by their audio, so that renaming one moves no clip.
    ordered = clips.assign(group=groups).sort_values(["audio_hash", "label"])
    classes, _ = pd.factorize(ordered.groupby("group")["label"].first())
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    return _deal(groups, classes, shuffled, count), []


def _from_file(
    clips: pd.DataFrame, file: str | None, columns: Mapping[str, Any]
) -> tuple[dict[str, np.ndarray], list[str]]:
    if not file or file == UNSET_PATH:
        raise SerError("folds.scheme is file, so set folds.file to a table of id,fold.")
    return read_folds(Path(file).expanduser(), clips, columns)


def _by_corpus(clips: pd.DataFrame, test: tuple[str, ...]) -> Split:
    corpora = sorted(set(clips["corpus"]))
    for name in test:
        if name not in corpora:
            raise SerError(f"folds.test names {name!r}, with no clips. {suggestion(name, corpora)}")
    held_out = clips["corpus"].isin(test)
    if held_out.all() or not held_out.any():
        raise SerError(
            f"folds.scheme is corpus, so folds.test must name some but not all of: "
            f"{', '.join(corpora)}. Add corpora with corpus.more."
        )
    tested, trained = set(clips["label"][held_out]), set(clips["label"][~held_out])
    drops = ", ".join(f"{label}: null" for label in sorted(tested ^ trained))
    fix = f"To keep to the shared classes, add {{{drops}}} to corpus.classes."
    if tested - trained:
        raise SerError(f"Only the test corpora have {some(sorted(tested - trained))}. {fix}")
    notes = [f"Only the training corpora have {some(sorted(trained - tested))}. {fix}"]
    return np.where(held_out, 1, TRAINING_ONLY), notes if drops else []


def _deal(groups: np.ndarray, classes: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    """Give each group, largest first, to the fold with least of its class, then least of all."""
    sizes = np.bincount(groups)
    count = min(count, len(sizes))
    loads: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(count, int))
    totals, fold_of = np.zeros(count, int), np.zeros(len(sizes), int)
    for group in np.lexsort((order, classes, -sizes)):
        fold = np.lexsort((totals, loads[classes[group]]))[0]
        loads[classes[group]][fold] += sizes[group]
        totals[fold] += sizes[group]
        fold_of[group] = fold + 1
    return fold_of[groups]


def _inseparable(clips: pd.DataFrame, *columns: str) -> np.ndarray:
    """Number the groups of clips that share audio or a column's value, in audio-hash order."""
    positions = pd.Series(np.arange(len(clips)))
    links = list(_overlaps(clips))
    for column in ("audio_hash", *columns):
        links += enumerate(positions.groupby(clips[column]).transform("first"))
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(clips),) * 2)
    _, components = connected_components(graph, directed=False)
    return pd.factorize(clips["audio_hash"].groupby(components).transform("min"), sort=True)[0]


def _overlaps(clips: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """Pairs of segments that share a stretch of one recording."""
    spans = clips[["corpus", "path", "start", "end"]].fillna({"start": 0, "end": np.inf})
    recording, reached, furthest = None, 0.0, 0
    for at, corpus, path, start, end in spans.sort_values(list(spans)).itertuples():
        if (corpus, path) != recording:
            recording, reached = (corpus, path), 0.0
        if start < reached:
            yield at, furthest
        if end > reached:
            reached, furthest = end, at


def _refuse_shared_audio(clips: pd.DataFrame) -> None:
    groups = _inseparable(clips)
    parted = (clips["fold"].groupby(groups).transform("nunique") > 1).to_numpy()
    if parted.any():
        sets = [some(sorted(ids)) for _, ids in clips["id"][parted].groupby(groups[parted])]
        raise SerError(
            "These clips share audio but lie in different folds, so a model would be tested on "
            f"what it was trained on. Put each set in one fold, or keep one of it:{listed(sets)}"
        )


def _check_training_classes(clips: pd.DataFrame) -> list[str]:
    """Refuse folds that cannot be scored, and note classes that a fold cannot learn."""
    counts = pd.crosstab(clips["fold"], clips["label"])
    tested = counts.drop(index=TRAINING_ONLY, errors="ignore")
    if tested.empty:
        raise SerError("The folds hold out no clips. Give some a fold other than -1.")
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
