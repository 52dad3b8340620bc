"""A stack of dense layers: a branch network, or the fusion network."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ser.compute.device import tensor
from ser.core.state import State, blocks
from ser.nn.dropout import Dropout
from ser.nn.training import LEAK, restore

LABEL_SMOOTHING = 0.1


class Dense(nn.Module):
    def __init__(self, layers: Iterable[nn.Linear], dropout: float = 0.0) -> None:
        super().__init__()
        self.layers, self.dropout = nn.ModuleList(layers), Dropout(dropout)

    @classmethod
    def of(cls, weights: State, dropout: float = 0.0) -> "Dense":
        shapes = [weights[f"layers.{index}.weight"].shape for index in range(len(weights) // 2)]
        layers = [nn.Linear(inputs, outputs, device="meta") for outputs, inputs in shapes]
        network = cls(layers, dropout)
        restore(network, weights)
        return network

    def forward(self, values: Tensor) -> Tensor:
        for layer in self.layers:
            values = self.dropout(nn.functional.leaky_relu(layer(values), LEAK))
        return values

    @torch.no_grad()
    def transform(self, values: np.ndarray) -> np.ndarray:
        return np.vstack([self(tensor(block)).cpu().numpy() for block in blocks(values)])


def new_layers(*sizes: int) -> list[nn.Linear]:
    return [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes)]
