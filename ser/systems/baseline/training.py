"""The baseline over the folds."""

from pathlib import Path

from ser.classifiers import classifier
from ser.classifiers.settings import LinearSvmSettings, SvmSettings
from ser.core.cache import Arrays
from ser.core.state import Groups, concatenate, nested, rows_of
from ser.crossval.folds import Fold
from ser.crossval.groups import GroupFolds
from ser.systems.baseline import model


def train_baseline(data: Path, settings: LinearSvmSettings, seed: int) -> None:
    folds = GroupFolds(data)
    results = folds.fit("baseline", _fit, (settings, seed), torch="none")
    record = {"features": folds.records(), "notes": classifier.notes("svm", len(folds.clips))}
    folds.write_predictions("baseline", results, record)


def _fit(groups: Groups, settings: LinearSvmSettings, seed: int, fold: Fold) -> Arrays:
    values = concatenate(rows_of(groups, fold.train))
    linear = SvmSettings(c=settings.c, classifier="svm", kernels=("linear",), gamma=())
    setting, temperature = classifier.search(values, fold.targets, linear, seed)
    state = classifier.fit(values, fold.targets, "svm", setting, seed)
    state["temperature"] = temperature
    held_out = model.probabilities(state, rows_of(groups, fold.held_out))
    return nested("state", state) | {"probabilities": held_out}
