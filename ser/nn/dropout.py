"""Dropout that draws 16 random bits a value. On a CPU, torch's takes a third of SCBAMM's time."""

import math

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p):
            return values
        return values * keep_mask(values, self.p).mul_(1 / (1 - self.p))


def keep_mask(values: Tensor, dropped: float) -> Tensor:
    """Ones in the shape of `values`, with that share of them zero."""
    words = torch.empty(math.ceil(values.numel() / 4), dtype=torch.int64, device=values.device)
    draws = words.random_(-(2**63), None).view(torch.int16)[: values.numel()]
    return draws.ge_(int(dropped * 2**16) - 2**15).view(values.shape).to(values.dtype)
