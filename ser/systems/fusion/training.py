"""The fusion system over the folds: autoencoders, branches, fusion network, classifier."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ser.classifiers import classifier
from ser.classifiers.calibration import temperature_from_refit
from ser.classifiers.scaling import fit_common_scaler, fit_scaler
from ser.classifiers.settings import SvmSettings
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.params import Params
from ser.core.state import Groups, nested, part
from ser.core.tables import read_ids, read_vectors
from ser.crossval.folds import Fold
from ser.crossval.groups import GroupFolds
from ser.nn.settings import ModelSettings, Schedule
from ser.systems.fusion import fusion_network, model, reliance, unification
from ser.systems.fusion.inputs import Clips
from ser.systems.fusion.settings import (
    BranchSettings,
    FinetuneSettings,
    FusionSettings,
    PretrainSettings,
)
from ser.systems.fusion.view import write_fusion_view


class Training(NamedTuple):
    """What a supervised step takes from the parameters."""

    settings: Any
    dropout: float
    seed: int


def pretrain(data: Path, params: Params) -> None:
    # The exported model has no test fold, so its second set for SHLA is the user's, if any.
    tables = sorted((data / layout.UNLABELLED).glob("*.parquet"))
    ids = sorted(set(read_ids(tables[0]))) if tables else []
    job = partial(_pretrain, {table.stem: read_vectors(table, ids)[1] for table in tables})
    settings = params.get("branches", BranchSettings), params.get("pretrain", PretrainSettings)
    GroupFolds(data).fit("pretrain", job, (*settings, params.seed), "all", also_reads=tables)


def _pretrain(
    unlabelled: Groups,
    groups: Groups,
    branches: BranchSettings,
    settings: PretrainSettings,
    seed: int,
    fold: Fold,
) -> Arrays:
    sets, transductive = [Clips(groups, fold.train)], settings.kind == "shla" and branches.enabled
    if transductive and len(fold.test):
        sets.append(Clips(groups, fold.test))
    elif transductive and unlabelled:
        sets.append(Clips.all_of(unlabelled))
    state, curve = unification.pretrain(sets, branches, settings, seed)
    return nested("state", state | {"transductive": np.array(transductive)}) | {"curve": curve}


def finetune(data: Path, params: Params) -> None:
    training = _training(params, "finetune", FinetuneSettings)
    GroupFolds(data).fit("finetune", _finetune, (training,), "all", after=["pretrain"])


def _finetune(groups: Groups, finetuning: Training, fold: Fold) -> Arrays:
    pretrained, train = part(fold.earlier, "pretrain"), Clips(groups, fold.train)
    state, curve = unification.finetune(pretrained, train, fold.targets, *finetuning)
    return nested("state", state) | {"curve": curve}


def fuse(data: Path, params: Params) -> None:
    folds, training = GroupFolds(data), _training(params, "fusion", FusionSettings)
    folds.fit("fusion", _fuse, (training,), "all", after=["finetune"])
    write_fusion_view(folds, folds.groups)


def _fuse(groups: Groups, fusing: Training, fold: Fold) -> Arrays:
    unified = unification.unify(part(fold.earlier, "finetune"), Clips(groups, fold.train))
    state, curve = fusion_network.fit(unified, fold.targets, *fusing)
    return nested("state", state) | {"curve": curve}


def classify(data: Path, params: Params) -> None:
    svm, folds = params.get("svm", SvmSettings), GroupFolds(data)
    finetuning = _training(params, "finetune", FinetuneSettings)
    settings = finetuning, _training(params, "fusion", FusionSettings), svm, params.seed
    results = folds.fit("svm", _classify, settings, "some", ["pretrain", "finetune", "fusion"])
    record = {
        "features": folds.records(),
        "stages": list(STAGES),
        "transductive": any(result["transductive"] for result in results.values()),
        "notes": classifier.notes(svm.classifier, len(folds.clips)),
        "reliance": reliance.summary([result for _, result in folds.tested(results)]),
    }
    folds.write_predictions("fusion", results, record)


def _classify(
    groups: Groups, finetuning: Training, fusing: Training, svm: SvmSettings, seed: int, fold: Fold
) -> Arrays:
    train, targets, earlier = Clips(groups, fold.train), fold.targets, fold.earlier
    values = model.representation(earlier, train)
    # Z-scores would undo the groups' weights.
    scaling = fit_common_scaler if finetuning.settings.weigh_groups else fit_scaler
    setting, _ = classifier.search(values, targets, svm, seed, scaling)
    fit = partial(classifier.fit, kind=svm.classifier, setting=setting, seed=seed, scaling=scaling)

    def refit_scores(seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        own, known = train[seen], targets[seen]
        branches, _ = unification.finetune(part(earlier, "pretrain"), own, known, *finetuning)
        network, _ = fusion_network.fit(unification.unify(branches, own), known, *fusing)
        refit = nested("finetune", branches) | nested("fusion", network)
        head = fit(model.representation(refit, own), known)
        return classifier.scores(head, model.representation(refit, train[held]))

    state = fit(values, targets)
    state["temperature"] = temperature_from_refit(targets, refit_scores)
    whole, held_out = earlier | nested("svm", state), Clips(groups, fold.held_out)
    results = reliance.measure(whole, train, Clips(groups, fold.test))
    results["probabilities"] = model.probabilities(whole, held_out)
    return nested("state", state) | results | {"transductive": earlier["pretrain.transductive"]}


def _training(params: Params, section: str, kind: type[Schedule]) -> Training:
    dropout = params.get("model", ModelSettings).dropout
    return Training(params.get(section, kind), dropout, params.seed)


STAGES = {"pretrain": pretrain, "finetune": finetune, "fusion": fuse, "svm": classify}
