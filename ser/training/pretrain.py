"""Pretraining the branches over the folds."""

from functools import partial
from pathlib import Path

import numpy as np

from ser.cache import Arrays
from ser.models import fusion
from ser.models.state import Groups, nested
from ser.settings import BranchSettings, PretrainSettings
from ser.tables import read_ids, read_vectors
from ser.training.folds import CrossValidation, Fold
from ser.training.gathering import GATHERED
from ser.training.inputs import fit_memory, read_groups, rows_of
from ser.training.workers import Work


def pretrain(
    data: Path,
    branches: BranchSettings,
    settings: PretrainSettings,
    seed: int,
) -> None:
    # The exported model has no test fold, so its second set for SHLA is the user's, if any.
    tables = sorted((data / "unlabelled_features").glob("*.parquet"))
    ids = sorted(set(read_ids(tables[0]))) if tables else []
    unlabelled = {table.stem: read_vectors(table, ids)[1] for table in tables} or None
    folds = CrossValidation(data)
    groups = read_groups(data, folds.clips["id"])
    job = partial(_fit, groups, unlabelled, branches, settings, seed)
    inputs, work = [data / GATHERED, *tables], Work("all", fit_memory(groups))
    folds.run("pretrain", job, (branches, settings, seed), inputs, work)


def _fit(
    groups: Groups,
    unlabelled: Groups | None,
    branches: BranchSettings,
    settings: PretrainSettings,
    seed: int,
    fold: Fold,
) -> Arrays:
    transductive = settings.kind == "shla" and branches.enabled
    if transductive and len(fold.test):
        unlabelled = rows_of(groups, fold.test)
    second = unlabelled if transductive else None
    state, curve = fusion.pretrain(rows_of(groups, fold.train), second, branches, settings, seed)
    return nested("state", state | {"transductive": np.array(transductive)}) | {"curve": curve}
