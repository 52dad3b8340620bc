"""The baseline over the folds."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ser.classifiers import classifier, ratings, ridge
from ser.classifiers.scaling import fit_scaler, scale
from ser.classifiers.settings import LinearSvmSettings, SvmSettings
from ser.core.cache import Arrays
from ser.core.state import Groups, Lazy, State, blocks, concatenated_rows, nested, rows_of
from ser.crossval.folds import Fold
from ser.crossval.groups import GroupFolds
from ser.splits.targets import NO_CLASS, Targets
from ser.systems.baseline import model

PENALTIES = (0.1, 0.5, 2.5, 12.5)


def train_baseline(data: Path, settings: LinearSvmSettings, seed: int) -> None:
    folds = GroupFolds(data, with_ratings=True)
    results = folds.fit("baseline", _fit, (settings, seed), torch="none")
    record = {"features": folds.records(), "notes": classifier.notes("svm", len(folds.clips))}
    folds.write_predictions("baseline", results, record)


def _fit(groups: Groups, settings: LinearSvmSettings, seed: int, fold: Fold) -> Arrays:
    targets, result = fold.targets, {}
    state: State = {}

    def of_held_out(function: Callable[[State, Groups], np.ndarray]) -> np.ndarray:
        return np.vstack([function(state, rows_of(groups, rows)) for rows in blocks(fold.held_out)])

    if targets.ratings.size:
        state |= _fit_ratings(concatenated_rows(groups, fold.train), targets, seed)
        result["ratings"] = of_held_out(model.rated)
    if targets.classes:
        values = concatenated_rows(groups, fold.train[targets.classed])
        state |= _fit_classes(values, targets[targets.classed], settings, seed)
    return nested("state", state) | result | {"probabilities": of_held_out(model.probabilities)}


def _fit_classes(values: Lazy, targets: Targets, settings: LinearSvmSettings, seed: int) -> State:
    linear = SvmSettings(c=settings.c, classifier="svm", kernels=("linear",), gamma=())
    setting, temperature = classifier.search(values, targets, linear, seed)
    return classifier.fit(values, targets, "svm", setting, seed) | {"temperature": temperature}


def _fit_ratings(values: Lazy, targets: Targets, seed: int) -> State:
    """With the penalty that has the least squared error on the inner folds' speakers."""
    scaler, width = fit_scaler(values), values.shape[1]
    scaled = Lazy(lambda rows: scale(scaler, values[rows]), values.shape)
    ideal = ratings.standardised(targets.ratings)
    unclassed = replace(targets, classes=[], labels=np.full(len(values), NO_CLASS))

    def solve(rows: np.ndarray, penalty: float) -> tuple[State, np.ndarray]:
        centres, gain = np.zeros((1, width), np.float32), np.full(width, width**-0.5, np.float32)
        scaling = ridge.Scaling(centres, np.zeros(len(rows), int), gain)
        return ridge.fit([scaled], rows, unclassed[rows], ideal[rows], scaling, penalty)

    sample = unclassed.sample(classifier.MOST_SEARCHED, seed)
    errors = [np.nansum((solve(sample, own)[1] - ideal[sample]) ** 2) for own in PENALTIES]
    head, held_out = solve(np.arange(len(values)), PENALTIES[np.argmin(errors)])
    state = nested("rating_head", scaler | {"weight": head["weight"], "bias": head["bias"]})
    return state | nested("ratings", ratings.fit(held_out, unclassed, bends=False))
