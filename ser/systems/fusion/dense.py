"""A stack of dense layers: a branch, or the fusion network."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ser.compute.device import tensor
from ser.core.state import State, blocks
from ser.nn.training import LEAK, Dropout, restore


class Dense(nn.Module):
    def __init__(self, sizes: Iterable[int], dropout: float = 0.0) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.dropout = Dropout(dropout)

    @classmethod
    def of(cls, weights: State, dropout: float = 0.0) -> "Dense":
        shapes = [weights[f"layers.{index}.weight"].shape for index in range(len(weights) // 2)]
        sizes = [shapes[0][1], *(outputs for outputs, _ in shapes)] if shapes else []
        with torch.device("meta"):
            network = cls(sizes, dropout)
        return restore(network, weights)

    @property
    def width(self) -> int:
        return len([*self.parameters()][-1])

    def forward(self, values: Tensor) -> Tensor:
        for layer in self.layers:
            values = self.dropout(nn.functional.leaky_relu(layer(values), LEAK))
        return values

    @torch.no_grad()
    def transform(self, values: np.ndarray) -> np.ndarray:
        return np.vstack([self(tensor(block)).cpu().numpy() for block in blocks(values)])
