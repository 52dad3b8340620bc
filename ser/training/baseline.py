"""The baseline over the folds."""

from functools import partial
from pathlib import Path

from ser.cache import Arrays
from ser.models import baseline, classifier
from ser.models.state import Groups, nested
from ser.settings import LinearSvmSettings
from ser.training.folds import CrossValidation, Fold
from ser.training.gathering import GATHERED
from ser.training.inputs import fit_memory, group_records, read_groups, rows_of
from ser.training.workers import Work


def train_baseline(data: Path, settings: LinearSvmSettings, seed: int) -> None:
    folds = CrossValidation(data)
    groups = read_groups(data, folds.clips["id"])
    job, work = partial(_fit, groups, settings, seed), Work("none", fit_memory(groups))
    results = folds.run("baseline", job, (settings, seed), [data / GATHERED], work)
    record = {"features": group_records(data), "notes": classifier.notes("svm", len(folds.clips))}
    folds.write_predictions("baseline", results, record)


def _fit(groups: Groups, settings: LinearSvmSettings, seed: int, fold: Fold) -> Arrays:
    state = baseline.fit(rows_of(groups, fold.train), fold.targets, settings, seed)
    held_out = baseline.probabilities(state, rows_of(groups, fold.held_out))
    return nested("state", state) | {"probabilities": held_out}
