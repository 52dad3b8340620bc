"""The networks of heterogeneous feature fusion (Jiang et al., 2019), one step at a time."""

import numpy as np
import torch
from torch import Tensor, nn

from ser.classifiers.scaling import fit_scaler, scale
from ser.compute.device import tensor
from ser.core.state import Groups, State, concatenate, nested, part
from ser.nn.settings import Schedule
from ser.nn.training import class_loss, shuffled, train, weights_of
from ser.splits.targets import Targets
from ser.systems.fusion.autoencoder import pretrain_branch
from ser.systems.fusion.dense import Dense
from ser.systems.fusion.settings import BranchSettings, FusionSettings, PretrainSettings

LABEL_SMOOTHING = 0.1
Trained = tuple[State, np.ndarray]
"""Weights, and the loss in each epoch."""


def pretrain(
    groups: Groups,
    unlabelled: Groups | None,
    branches: BranchSettings,
    settings: PretrainSettings,
    seed: int,
) -> Trained:
    """A scaler and a branch for each group. Only SHLA is given `unlabelled` clips."""
    state: State = {}
    curves = []
    for name, values in sorted(groups.items()):
        torch.manual_seed(seed)
        scaler = fit_scaler(values)
        second = None if unlabelled is None else scale(scaler, unlabelled[name])
        sizes = [*branches.hidden.get(name, ()), branches.width] if branches.enabled else []
        branch, curve = pretrain_branch(scale(scaler, values), second, sizes, settings)
        state |= nested(f"scaler.{name}", scaler) | nested(f"branch.{name}", weights_of(branch))
        curves.append(curve)
    return state, np.mean(curves, axis=0)


def finetune(
    pretrained: State,
    groups: Groups,
    targets: Targets,
    schedule: Schedule,
    dropout: float,
    seed: int,
) -> Trained:
    """Train all branches through one classification layer, whose weights they share."""
    torch.manual_seed(seed)
    names = sorted(groups)
    branches = [Dense.of(part(pretrained, f"branch.{name}"), dropout) for name in names]
    if not branches[0].layers:
        return pretrained, np.zeros(0)
    inputs = [tensor(_scaled(pretrained, groups, name)) for name in names]
    shared = nn.Linear(branches[0].width, len(targets.classes))
    criterion = class_loss(targets, LABEL_SMOOTHING)

    def loss(rows: Tensor) -> Tensor:
        pairs = zip(branches, inputs, strict=True)
        # Scoring the sum lets a strong branch lead. Scored apart, all fit training equally well.
        return criterion(shared(torch.stack([net(x[rows]) for net, x in pairs])).sum(dim=0), rows)

    network = nn.ModuleList([*branches, shared])
    curve = train(network, loss, shuffled(len(targets), schedule), schedule)
    state = dict(pretrained)
    for name, branch in zip(names, branches, strict=True):
        state |= nested(f"branch.{name}", weights_of(branch))
    return state, curve


def unify(branches: State, groups: Groups) -> np.ndarray:
    """The branches' outputs, side by side."""
    return concatenate(
        {
            name: Dense.of(part(branches, f"branch.{name}")).transform(
                _scaled(branches, groups, name)
            )
            for name in groups
        }
    )


def fuse(
    unified: np.ndarray, targets: Targets, settings: FusionSettings, dropout: float, seed: int
) -> Trained:
    if not settings.layers:
        return {}, np.zeros(0)
    torch.manual_seed(seed)
    hidden = Dense([unified.shape[1], *settings.layers], dropout)
    network = nn.Sequential(hidden, nn.Linear(settings.layers[-1], len(targets.classes)))
    inputs, criterion = tensor(unified), class_loss(targets, LABEL_SMOOTHING)

    def loss(rows: Tensor) -> Tensor:
        return criterion(network(inputs[rows]), rows)

    curve = train(network, loss, shuffled(len(targets), settings), settings)
    return weights_of(hidden), curve


def represent(branches: State, fusion: State, groups: Groups) -> np.ndarray:
    """The last hidden layer of the fusion network, which the classifier reads."""
    return Dense.of(fusion).transform(unify(branches, groups))


def _scaled(state: State, groups: Groups, name: str) -> np.ndarray:
    return scale(part(state, f"scaler.{name}"), groups[name])
