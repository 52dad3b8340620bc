"""How much a fitted chain draws on each group."""

import numpy as np

from ser.classifiers import classifier
from ser.core.state import State, nested, part
from ser.systems.fusion import unification
from ser.systems.fusion.dense import Dense
from ser.systems.fusion.inputs import Clips


def measure(state: State, train: Clips, held_out: Clips) -> State:
    """For each group, its `weight`, and which clips have their label `changed` without it.

    A group is taken away by giving every clip the training clips' mean output of its branch.
    """
    branches, network = part(state, "finetune"), Dense.of(part(state, "fusion"))
    usual = unification.branch_outputs(branches, train.sample())
    outputs = unification.branch_outputs(branches, held_out)

    def labels(own: State) -> np.ndarray:
        representation = network.transform(np.hstack([*own.values()]))
        return classifier.scores(part(state, "svm"), representation).argmax(axis=1)

    changed, with_all = {}, labels(outputs)
    for name, values in outputs.items():
        blank = np.broadcast_to(usual[name].mean(axis=0), values.shape)
        changed[name] = labels(outputs | {name: blank}) != with_all
    return nested("changed", changed) | nested("weight", part(branches, "weight"))


def summary(folds: list[State]) -> dict[str, dict[str, float | None]]:
    """Each group's mean share of the weights, if it has one, and of the labels that it changes."""
    groups = {}
    for name in part(folds[0], "changed") if folds else ():
        weights = [own for fold in folds if (own := part(fold, "weight"))]
        shares = [own[name] / sum(own.values()) for own in weights]
        changed = np.concatenate([fold[f"changed.{name}"] for fold in folds])
        groups[name] = {
            "weight": round(float(np.mean(shares)), 4) if shares else None,
            "changed": round(float(changed.mean()), 4),
        }
    return groups
