"""The baseline over the folds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ser.classifiers import classifier, ratings
from ser.classifiers.scaling import fit_scaler, scale
from ser.classifiers.settings import LinearSvmSettings, SvmSettings
from ser.core.cache import Arrays
from ser.core.state import Groups, State, concatenate, nested, rows_of
from ser.crossval.folds import Fold
from ser.crossval.groups import GroupFolds
from ser.splits.targets import NO_CLASS, Targets
from ser.systems.baseline import model

PENALTIES = (0.1, 0.5, 2.5, 12.5)


def train_baseline(data: Path, settings: LinearSvmSettings, seed: int) -> None:
    folds = GroupFolds(data, with_ratings=True)
    results = folds.fit(
        "baseline", _fit, (settings, seed), torch="some" if folds.ratings.size else "none"
    )
    record = {"features": folds.records(), "notes": classifier.notes("svm", len(folds.clips))}
    folds.write_predictions("baseline", results, record)


def _fit(groups: Groups, settings: LinearSvmSettings, seed: int, fold: Fold) -> Arrays:
    targets, held_out = fold.targets, rows_of(groups, fold.held_out)
    state, result = {}, {}
    if targets.ratings.size:
        state = _fit_ratings(concatenate(rows_of(groups, fold.train)), targets)
        result["ratings"] = model.rated(state, held_out)
    if targets.classes:
        values = concatenate(rows_of(groups, fold.train[targets.classed]))
        state |= _fit_classes(values, targets[targets.classed], settings, seed)
    return nested("state", state) | result | {"probabilities": model.probabilities(state, held_out)}


def _fit_classes(
    values: np.ndarray, targets: Targets, settings: LinearSvmSettings, seed: int
) -> State:
    linear = SvmSettings(c=settings.c, classifier="svm", kernels=("linear",), gamma=())
    setting, temperature = classifier.search(values, targets, linear, seed)
    return classifier.fit(values, targets, "svm", setting, seed) | {"temperature": temperature}


def _fit_ratings(values: np.ndarray, targets: Targets) -> State:
    """With the penalty that has the least squared error on the inner folds' speakers."""
    from ser.classifiers import ridge  # It brings torch, which classes alone do not need.

    scaler, (clips, width) = fit_scaler(values), values.shape
    scaled, ideal = scale(scaler, values), ratings.standardised(targets.ratings)
    unit = ridge.Scaling(
        np.zeros((1, width), np.float32), np.zeros(clips, int), np.full(width, width**-0.5, "f4")
    )
    unclassed = replace(targets, classes=[], labels=np.full(clips, NO_CLASS))
    fits = (ridge.fit([scaled], np.arange(clips), unclassed, ideal, unit, p) for p in PENALTIES)
    head, held_out = min(fits, key=lambda fit: np.nanmean((fit[1] - ideal) ** 2))
    state = nested("rating_head", scaler | {"weight": head["weight"], "bias": head["bias"]})
    return state | nested("ratings", ratings.fit(held_out, unclassed, bends=False))
