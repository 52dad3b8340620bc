"""The fusion system over the folds: autoencoders, branches, fusion network, classifier."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ser.classifiers import classifier
from ser.classifiers.calibration import temperature_from_twin
from ser.classifiers.settings import SvmSettings
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.params import Params
from ser.core.state import Groups, nested, part, rows_of
from ser.core.tables import read_ids, read_vectors
from ser.crossval.folds import Fold
from ser.crossval.groups import OnGroups
from ser.nn.settings import ModelSettings, Schedule
from ser.systems.fusion import model, networks
from ser.systems.fusion.settings import BranchSettings, FusionSettings, PretrainSettings
from ser.systems.fusion.view import write_fusion_view


def pretrain(data: Path, params: Params) -> None:
    # The exported model has no test fold, so its second set for SHLA is the user's, if any.
    tables = sorted((data / layout.UNLABELLED).glob("*.parquet"))
    ids = sorted(set(read_ids(tables[0]))) if tables else []
    unlabelled = {table.stem: read_vectors(table, ids)[1] for table in tables} or None
    settings = params.get("branches", BranchSettings), params.get("pretrain", PretrainSettings)
    job = partial(_pretrain, unlabelled)
    OnGroups(data).run("pretrain", job, (*settings, params.seed), "all", also_reads=tables)


def finetune(data: Path, params: Params) -> None:
    settings = params.get("finetune", Schedule), _dropout(params), params.seed
    OnGroups(data).run("finetune", _finetune, settings, "all", after=["pretrain"])


def fuse(data: Path, params: Params) -> None:
    settings = params.get("fusion", FusionSettings), _dropout(params), params.seed
    run = OnGroups(data)
    run.run("fusion", _fuse, settings, "all", after=["finetune"])
    write_fusion_view(run.folds, run.groups)


@dataclass(frozen=True)
class Chain:
    """The classifier's settings, and those of the networks, which calibration trains again."""

    finetune: Schedule
    fusion: FusionSettings
    svm: SvmSettings
    dropout: float
    seed: int


def classify(data: Path, params: Params) -> None:
    schedules = params.get("finetune", Schedule), params.get("fusion", FusionSettings)
    chain = Chain(*schedules, params.get("svm", SvmSettings), _dropout(params), params.seed)
    run = OnGroups(data)
    results = run.run("svm", _classify, (chain,), "some", after=["pretrain", "finetune", "fusion"])
    record = {
        "features": run.records(),
        "stages": list(STAGES),
        "transductive": any(result["transductive"] for result in results.values()),
        "notes": classifier.notes(chain.svm.classifier, len(run.folds.clips)),
    }
    run.folds.write_predictions("fusion", results, record)


STAGES = {"pretrain": pretrain, "finetune": finetune, "fusion": fuse, "svm": classify}


def _dropout(params: Params) -> float:
    return params.get("model", ModelSettings).dropout


def _pretrain(
    unlabelled: Groups | None,
    groups: Groups,
    branches: BranchSettings,
    settings: PretrainSettings,
    seed: int,
    fold: Fold,
) -> Arrays:
    transductive = settings.kind == "shla" and branches.enabled
    if transductive and len(fold.test):
        unlabelled = rows_of(groups, fold.test)
    second = unlabelled if transductive else None
    state, curve = networks.pretrain(rows_of(groups, fold.train), second, branches, settings, seed)
    return nested("state", state | {"transductive": np.array(transductive)}) | {"curve": curve}


def _finetune(groups: Groups, schedule: Schedule, dropout: float, seed: int, fold: Fold) -> Arrays:
    train = rows_of(groups, fold.train)
    pretrained = part(fold.earlier, "pretrain")
    state, curve = networks.finetune(pretrained, train, fold.targets, schedule, dropout, seed)
    return nested("state", state) | {"curve": curve}


def _fuse(
    groups: Groups, settings: FusionSettings, dropout: float, seed: int, fold: Fold
) -> Arrays:
    unified = networks.unify(part(fold.earlier, "finetune"), rows_of(groups, fold.train))
    state, curve = networks.fuse(unified, fold.targets, settings, dropout, seed)
    return nested("state", state) | {"curve": curve}


def _classify(groups: Groups, chain: Chain, fold: Fold) -> Arrays:
    train, targets, seed = rows_of(groups, fold.train), fold.targets, chain.seed
    kind, earlier = chain.svm.classifier, fold.earlier
    values = networks.represent(part(earlier, "finetune"), part(earlier, "fusion"), train)
    setting = classifier.choose(values, targets, chain.svm, seed).setting
    state = classifier.fit(values, targets, kind, setting, seed)

    def twin_scores(seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        own, known = rows_of(train, seen), targets[seen]
        pretrained = part(earlier, "pretrain")
        branches, _ = networks.finetune(pretrained, own, known, chain.finetune, chain.dropout, seed)
        network, _ = networks.fuse(
            networks.unify(branches, own), known, chain.fusion, chain.dropout, seed
        )
        head = classifier.fit(
            networks.represent(branches, network, own), known, kind, setting, seed
        )
        return classifier.scores(head, networks.represent(branches, network, rows_of(train, held)))

    state["temperature"] = temperature_from_twin(targets, twin_scores)
    held_out = model.probabilities(earlier | nested("svm", state), rows_of(groups, fold.held_out))
    return nested("state", state) | {
        "probabilities": held_out,
        "transductive": earlier["pretrain.transductive"],
    }
