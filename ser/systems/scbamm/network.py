"""The network of the paper's figures: 1 (CBAM), 3 (SCBAM, with the skip) and 4 (with the mask)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ser.nn.dropout import Dropout
from ser.nn.training import LEAK
from ser.systems.scbamm.fast_layers import Convolution, MaskedBiLstm, time_first


class Dimensions(NamedTuple):
    inputs: int
    width: int
    lstm_units: int
    classes: int
    frames_per_step: int
    skip: int
    fixed_length: int
    """Steps to pad to where there is no mask; 0 where there is one."""


class Network(nn.Module):
    def __init__(self, dims: Dimensions, dropout: float = 0.0) -> None:
        super().__init__()
        self.dims = dims
        self.dense1 = nn.Linear(dims.inputs, dims.width)
        self.dense2 = nn.Linear(dims.width, dims.width)
        self.convolution = Convolution(dims.width, dims.width, kernel_size=3, padding=1)
        self.bilstm = MaskedBiLstm(2 * dims.width if dims.skip else dims.width, dims.lstm_units)
        self.attention = nn.Linear(2 * dims.lstm_units, 1, bias=False)
        self.output = nn.Linear(2 * dims.lstm_units, dims.classes)
        self.dropout = Dropout(dropout)
        self.activation = nn.Sequential(nn.LeakyReLU(LEAK), self.dropout)

    def forward(self, steps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Class scores before the softmax, and attention weights, from (clips, steps, inputs)."""
        weighted_pooling, attention = self.encode(steps, lengths)
        return self.output(weighted_pooling), attention

    def encode(self, steps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        steps, mask = time_first(steps, lengths)
        dense1 = self.activation(self.dense1(steps))
        dense2 = self.activation(self.dense2(dense1))
        convolved = self.activation(self.convolution(dense2 * mask.to(dense2.dtype)))
        skip = torch.cat([convolved, dense1], dim=2) if self.dims.skip else convolved
        states = self.dropout(self.bilstm(skip, lengths))
        attention = self.attention(states).float().masked_fill(~mask, -math.inf).softmax(dim=0)
        weighted_pooling = (attention.to(states.dtype) * states).sum(dim=0)
        return weighted_pooling, attention[..., 0].T
