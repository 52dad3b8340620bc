"""The supervised steps of the fusion system over the folds: branches, network, classifier."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ser.cache import Arrays
from ser.models import classifier, fusion, fusion_classifier
from ser.models.calibration import temperature_from_twin
from ser.models.state import Groups, nested, part
from ser.settings import FusionSettings, Schedule, SvmSettings
from ser.training.folds import CrossValidation, Fold
from ser.training.fusion_view import write_fusion_view
from ser.training.gathering import GATHERED
from ser.training.inputs import fit_memory, group_records, read_groups, rows_of
from ser.training.workers import Work


def finetune(data: Path, schedule: Schedule, dropout: float, seed: int) -> None:
    folds = CrossValidation(data)
    groups = read_groups(data, folds.clips["id"])
    job, work = partial(_finetune, groups, schedule, dropout, seed), Work("all", fit_memory(groups))
    folds.run(
        "finetune", job, (schedule, dropout, seed), [data / GATHERED], work, after=["pretrain"]
    )


def fuse(data: Path, settings: FusionSettings, dropout: float, seed: int) -> None:
    folds = CrossValidation(data)
    groups = read_groups(data, folds.clips["id"])
    job, work = partial(_fuse, groups, settings, dropout, seed), Work("all", fit_memory(groups))
    folds.run("fusion", job, (settings, dropout, seed), [data / GATHERED], work, after=["finetune"])
    write_fusion_view(folds, groups)


@dataclass(frozen=True)
class Chain:
    """The classifier's settings, and those of the networks, which calibration trains again."""

    finetune: Schedule
    fusion: FusionSettings
    svm: SvmSettings
    dropout: float
    seed: int


def classify(data: Path, chain: Chain) -> None:
    folds = CrossValidation(data)
    groups = read_groups(data, folds.clips["id"])
    job, work = partial(_classify, groups, chain), Work("some", fit_memory(groups))
    after = ["pretrain", "finetune", "fusion"]
    results = folds.run("svm", job, chain, [data / GATHERED], work, after)
    record = {
        "features": group_records(data),
        "transductive": any(result["transductive"] for result in results.values()),
        "notes": classifier.notes(chain.svm.classifier, len(folds.clips)),
    }
    folds.write_predictions("fusion", results, record)


def _finetune(groups: Groups, schedule: Schedule, dropout: float, seed: int, fold: Fold) -> Arrays:
    train = rows_of(groups, fold.train)
    pretrained = part(fold.earlier, "pretrain")
    state, curve = fusion.finetune(pretrained, train, fold.targets, schedule, dropout, seed)
    return nested("state", state) | {"curve": curve}


def _fuse(
    groups: Groups, settings: FusionSettings, dropout: float, seed: int, fold: Fold
) -> Arrays:
    unified = fusion.unify(part(fold.earlier, "finetune"), rows_of(groups, fold.train))
    state, curve = fusion.fuse(unified, fold.targets, settings, dropout, seed)
    return nested("state", state) | {"curve": curve}


def _classify(groups: Groups, chain: Chain, fold: Fold) -> Arrays:
    train, targets, seed = rows_of(groups, fold.train), fold.targets, chain.seed
    kind, earlier = chain.svm.classifier, fold.earlier
    values = fusion.represent(part(earlier, "finetune"), part(earlier, "fusion"), train)
    setting = classifier.choose(values, targets, chain.svm, seed).setting
    state = classifier.fit(values, targets, kind, setting, seed)

    def twin_scores(seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        own, known = rows_of(train, seen), targets[seen]
        pretrained = part(earlier, "pretrain")
        branches, _ = fusion.finetune(pretrained, own, known, chain.finetune, chain.dropout, seed)
        network, _ = fusion.fuse(
            fusion.unify(branches, own), known, chain.fusion, chain.dropout, seed
        )
        head = classifier.fit(fusion.represent(branches, network, own), known, kind, setting, seed)
        return classifier.scores(head, fusion.represent(branches, network, rows_of(train, held)))

    state["temperature"] = temperature_from_twin(targets, twin_scores)
    held_out = fusion_classifier.probabilities(
        earlier | nested("svm", state), rows_of(groups, fold.held_out)
    )
    return nested("state", state) | {
        "probabilities": held_out,
        "transductive": earlier["pretrain.transductive"],
    }
