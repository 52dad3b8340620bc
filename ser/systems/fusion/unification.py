"""The heterogeneous unification module: a branch network for each group (the paper's figure 4)."""

import numpy as np
import torch
from torch import Tensor, nn

from ser.classifiers.scaling import fit_scaler, scale
from ser.compute.device import tensor
from ser.core.state import Groups, State, nested, part
from ser.nn.settings import Schedule
from ser.nn.training import Trained, class_loss, shuffled, train, weights_of
from ser.splits.targets import Targets
from ser.systems.fusion.autoencoder import train_autoencoder
from ser.systems.fusion.dense import LABEL_SMOOTHING, Dense, new_layers
from ser.systems.fusion.settings import BranchSettings, PretrainSettings


def pretrain(
    sets: list[Groups], branches: BranchSettings, settings: PretrainSettings, seed: int
) -> Trained:
    """A scaler and a branch for each group, whose layers are autoencoders trained one by one.

    `sets` holds the training clips, and for SHLA the unlabelled ones.
    """
    state: State = {}
    branch_curves = []
    for name, values in sorted(sets[0].items()):
        torch.manual_seed(seed)
        scaler = fit_scaler(values)
        sizes = [*branches.hidden.get(name, ()), branches.width] if branches.enabled else []
        layers = new_layers(values.shape[1], *sizes)
        if layers and settings.kind != "none":
            inputs, curves = [scale(scaler, groups[name]) for groups in sets], []
            for layer in layers:
                curves.append(train_autoencoder(layer, inputs, settings))
                inputs = [Dense([layer]).transform(clips) for clips in inputs]
            branch_curves.append(np.mean(curves, axis=0))
        state |= nested(f"scaler.{name}", scaler)
        state |= nested(f"branch.{name}", weights_of(Dense(layers)))
    return state, np.mean(branch_curves, axis=0) if branch_curves else np.zeros(0)


def finetune(
    state: State, groups: Groups, targets: Targets, schedule: Schedule, dropout: float, seed: int
) -> Trained:
    """Train the pretrained branches through one auxiliary layer that classifies for them all."""
    torch.manual_seed(seed)
    names = sorted(groups)
    branches = [Dense.of(part(state, f"branch.{name}"), dropout) for name in names]
    if not branches[0].layers:
        return state, np.zeros(0)
    inputs = [tensor(scale(part(state, f"scaler.{name}"), groups[name])) for name in names]
    *_, last_bias = branches[0].parameters()
    auxiliary = nn.Linear(len(last_bias), len(targets.classes))
    criterion = class_loss(targets, LABEL_SMOOTHING)

    def loss(rows: Tensor) -> Tensor:
        outputs = [branch(values[rows]) for branch, values in zip(branches, inputs, strict=True)]
        # Scoring the sum lets a strong branch lead. Scored apart, all fit training equally well.
        return criterion(auxiliary(torch.stack(outputs)).sum(dim=0), rows)

    network = nn.ModuleList([*branches, auxiliary])
    curve = train(network, loss, shuffled(len(targets), schedule), schedule)
    for name, branch in zip(names, branches, strict=True):
        state = state | nested(f"branch.{name}", weights_of(branch))
    return state, curve


def unify(state: State, groups: Groups) -> np.ndarray:
    """The unified features: the branches' outputs, side by side."""
    outputs = []
    for name, values in sorted(groups.items()):
        branch = Dense.of(part(state, f"branch.{name}"))
        outputs.append(branch.transform(scale(part(state, f"scaler.{name}"), values)))
    return np.hstack(outputs)
