"""Whether the fusion chain's pretraining helps with few labels and many unlabelled clips.

Usage: python -m benchmarks.few_labels PROJECT [GROUP...], after `dvc repro gather` there.
"""

import math
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from ser.classifiers import classifier, svm
from ser.classifiers.scaling import fit_common_scaler
from ser.compute.parallel import parallel_map
from ser.compute.work import Work
from ser.core import layout
from ser.core.state import nested
from ser.core.text import markdown_table
from ser.crossval.folds import Fold
from ser.crossval.groups import GroupFolds
from ser.evaluation.rounding import percent
from ser.nn import settings as nn
from ser.systems.fusion import fusion_network, model, settings, unification
from ser.systems.fusion.inputs import Clips

CLIPS_A_CLASS, SEEDS = (3, 10), range(3)
ROWS = {"No pretraining": "none", "DAE": "dae", "SHLA (reads unlabelled test audio)": "shla"}
DEFAULTS: dict[str, Any] = settings.DEFAULTS | nn.DEFAULTS
LINEAR = svm.Candidate("linear", 0, 1)


def labels_of(clips: Clips, job: tuple[Fold, str, int]) -> list[np.ndarray]:
    """For each number of labelled clips. Pretraining hears the whole training part."""
    fold, kind, seed = job
    sets = [clips[fold.train], *([clips[fold.test]] if kind == "shla" else [])]
    pretraining = replace(DEFAULTS["pretrain"], kind=kind)
    start, _ = unification.pretrain(sets, DEFAULTS["branches"], pretraining, seed)
    found, dropout = [], DEFAULTS["model"].dropout
    for count in CLIPS_A_CLASS:
        rows = fold.targets.sample(count * len(fold.targets.classes), seed)
        few, targets = sets[0][rows], fold.targets[rows]
        # As many steps as the whole training part would get.
        tuning, fusing = (
            replace(own, epochs=own.epochs * _steps(fold.train, own) // _steps(rows, own))
            for own in (DEFAULTS["finetune"], DEFAULTS["fusion"])
        )
        branches, _ = unification.finetune(start, few, targets, tuning, dropout, seed)
        unified = unification.unify(branches, few)
        network, _ = fusion_network.fit(unified, targets, fusing, dropout, seed)
        state = nested("finetune", branches) | nested("fusion", network)
        values = model.representation(state, few)
        head = classifier.fit(values, targets, "svm", LINEAR, seed, fit_common_scaler)
        scores = classifier.scores(head, model.representation(state, clips[fold.test]))
        found.append(np.take(targets.classes, scores.argmax(axis=1)))
    return found


def _steps(rows: np.ndarray, schedule: nn.Schedule) -> int:
    return math.ceil(len(rows) / schedule.batch_size)


def main(project: str, *groups: str) -> None:
    folds = GroupFolds(Path(project) / layout.DATA)
    clips = Clips.all_of({name: folds.groups[name] for name in groups or folds.groups})
    tested = [fold for fold in folds.folds if len(fold.test)]
    truth = np.concatenate([folds.clips["label"].to_numpy()[fold.test] for fold in tested])
    lines = []
    for title, kind in ROWS.items():
        jobs = [(fold, kind, seed) for seed in SEEDS for fold in tested]
        work = Work("some", fits=len(jobs))
        labels = np.hstack([*parallel_map(partial(labels_of, clips), jobs, work)])
        scores = (balanced_accuracy_score(np.tile(truth, len(SEEDS)), own) for own in labels)
        columns = (f"{count} clips a class" for count in CLIPS_A_CLASS)
        lines.append({"UAR": title} | dict(zip(columns, map(percent, scores), strict=True)))
    print(markdown_table(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
