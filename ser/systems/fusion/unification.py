"""The heterogeneous unification module: a branch network for each group (the paper's figure 4)."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ser.classifiers.scaling import fit_scaler
from ser.compute.device import tensor
from ser.core.state import State, nested, part
from ser.nn.training import Trained, class_loss, halved, shuffled, train, weights_of
from ser.splits.targets import Targets
from ser.systems.fusion.autoencoder import train_autoencoder
from ser.systems.fusion.dense import LABEL_SMOOTHING, Dense, new_layers
from ser.systems.fusion.inputs import Clips, Subspace, scaled
from ser.systems.fusion.settings import BranchSettings, FinetuneSettings, PretrainSettings
from ser.systems.fusion.weighting import group_weights

KNEE = 2.0
FIRST = "layers.0.weight"
SMALL_START = 0.2
"""Random weights that training never moves are noise on new clips, so they start small."""


def pretrain(
    sets: list[Clips], branches: BranchSettings, settings: PretrainSettings, seed: int
) -> Trained:
    """A scaler and a branch for each group, whose layers are autoencoders trained one by one.

    `sets` holds the training clips, and for SHLA the unlabelled ones.
    """
    state: State = {}
    branch_curves = []
    for name in sorted(sets[0].groups):
        torch.manual_seed(seed)
        samples = [clips.sample().values(name) for clips in sets]
        scaler = fit_scaler(samples[0]) | (
            {"knee": np.array(KNEE, "f4")} if branches.squash else {}
        )
        state |= nested(f"scaler.{name}", scaler)
        if not branches.enabled:
            continue
        subspace = Subspace(scaler, samples, branches.components)
        inputs = [clips.through(name, subspace.coordinates) for clips in sets]
        layers = new_layers(inputs[0].shape[1], *branches.hidden.get(name, ()), branches.width)
        layers[0].weight.data *= SMALL_START if branches.components else 1
        if settings.kind != "none":
            curves = []
            for layer in layers:
                curves.append(train_autoencoder(layer, inputs, settings))
                inputs = [*map(Dense([layer]).transform, inputs)]
            branch_curves.append(np.mean(curves, axis=0))
        weights = weights_of(Dense(layers))
        weights |= halved({FIRST: subspace.widened(weights[FIRST])})
        state |= nested(f"branch.{name}", weights)
    state["components"] = np.array(branches.components)
    return state, np.mean(branch_curves, axis=0) if branch_curves else np.zeros(0)


def finetune(
    state: State,
    clips: Clips,
    targets: Targets,
    settings: FinetuneSettings,
    dropout: float,
    seed: int,
) -> Trained:
    """Train the pretrained branches to classify, through auxiliary layers that are then dropped."""
    if not part(state, "branch"):
        return state, np.zeros(0)
    torch.manual_seed(seed)
    subspaces, inputs, starts, branches = {}, {}, {}, {}
    for name in sorted(clips.groups):
        weights, scaler = part(state, f"branch.{name}"), part(state, f"scaler.{name}")
        subspaces[name] = Subspace(scaler, [clips.sample().values(name)], int(state["components"]))
        inputs[name] = clips.through(name, subspaces[name].coordinates)
        starts[name] = subspaces[name].narrowed(weights[FIRST])
        branches[name] = Dense.of(weights | {FIRST: starts[name].copy()}, dropout)
    curve = _train_branches([*branches.values()], [*inputs.values()], targets, settings)

    shares = group_weights(inputs, targets) if settings.weigh_groups else {}
    for name, branch in branches.items():
        weights = {key: value.cpu().numpy() for key, value in branch.state_dict().items()}
        # Adding only the change keeps what pretraining learnt outside these clips' subspace.
        change = subspaces[name].widened(weights[FIRST] - starts[name])
        weights[FIRST] = state[f"branch.{name}.{FIRST}"] + change
        if shares:
            spread = np.sqrt(branch.transform(inputs[name]).var(axis=0).mean())
            for key in [*weights][-2:]:  # A LeakyReLU passes a factor on unchanged.
                weights[key] = weights[key] * shares[name] / max(spread, 1e-3)
        state = state | nested(f"branch.{name}", halved(weights))
    return state | nested("weight", {name: np.array(each) for name, each in shares.items()}), curve


def _train_branches(
    branches: list[Dense], inputs: list[np.ndarray], targets: Targets, settings: FinetuneSettings
) -> np.ndarray:
    *_, last_bias = branches[0].parameters()
    groups, criterion = [*map(tensor, inputs)], class_loss(targets, LABEL_SMOOTHING)
    # Sharing a layer with weak branches spoils a strong one, so weighed ones each have their own.
    count = len(branches) if settings.weigh_groups else 1
    auxiliaries = [nn.Linear(len(last_bias), len(targets.classes)) for _ in range(count)]

    def loss(rows: Tensor) -> Tensor:
        given = (values[rows] for values in groups)
        noisy = [values + settings.noise * torch.randn_like(values) for values in given]
        outputs = [branch(values) for branch, values in zip(branches, noisy, strict=True)]
        if not settings.weigh_groups:  # Then only scoring the sum lets a strong branch lead.
            return criterion(auxiliaries[0](torch.stack(outputs)).sum(dim=0), rows)
        pairs = zip(auxiliaries, outputs, strict=True)
        return torch.stack([criterion(layer(own), rows) for layer, own in pairs]).mean()

    network = nn.ModuleList([*branches, *auxiliaries])
    return train(network, loss, shuffled(len(targets), settings), settings)


def unify(state: State, clips: Clips) -> np.ndarray:
    """The unified features: the branches' outputs, side by side."""
    return np.hstack([*branch_outputs(state, clips).values()])


def branch_outputs(state: State, clips: Clips) -> dict[str, np.ndarray]:
    def output(branch: Dense, scaler: State, values: np.ndarray) -> np.ndarray:
        return branch.transform(scaled(scaler, values))

    outputs = {}
    for name in sorted(clips.groups):
        branch, scaler = Dense.of(part(state, f"branch.{name}")), part(state, f"scaler.{name}")
        outputs[name] = clips.through(name, partial(output, branch, scaler))
    return outputs
