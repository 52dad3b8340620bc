"""The fusion network module: hidden layers on the unified features of all the branches."""

import numpy as np
import torch

from ser.compute.device import tensor
from ser.nn.training import Trained, class_loss, shuffled, train, weights_of
from ser.splits.targets import Targets
from ser.systems.fusion.dense import LABEL_SMOOTHING, Dense, new_layers
from ser.systems.fusion.settings import FusionSettings


def fit(
    unified: np.ndarray, targets: Targets, settings: FusionSettings, dropout: float, seed: int
) -> Trained:
    if not settings.layers:
        return {}, np.zeros(0)
    torch.manual_seed(seed)
    *hidden, output = new_layers(unified.shape[1], *settings.layers, len(targets.classes))
    network = torch.nn.Sequential(Dense(hidden, dropout), output)
    inputs, criterion = tensor(unified), class_loss(targets, LABEL_SMOOTHING)

    def loss(rows: torch.Tensor) -> torch.Tensor:
        # Noise of one size on all branches keeps the network from undoing their weights.
        values = inputs[rows]
        return criterion(network(values + settings.noise * torch.randn_like(values)), rows)

    curve = train(network, loss, shuffled(len(targets), settings), settings)
    return weights_of(network[0]), curve
