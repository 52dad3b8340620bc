"""torch's Conv1d and BiLSTM, made faster. They take (steps, clips, channels)."""

from typing import Any

import torch
from torch import Tensor, nn


def time_first(steps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """The batch in the order that no layer has to rearrange, and a mask that hides its padding."""
    times = torch.arange(steps.shape[1], device=steps.device)[:, None]
    return steps.transpose(0, 1).contiguous(), (times < lengths)[..., None]


class Convolution(nn.Conv1d):
    def forward(self, values: Tensor) -> Tensor:
        """Taking the batch for one picture of (steps, clips) with channels last saves a copy."""
        weight, picture = self.weight[..., None], values[None].permute(0, 3, 1, 2)
        convolved = nn.functional.conv2d(picture, weight, self.bias, padding=(1, 0))
        return convolved.permute(0, 2, 3, 1).squeeze(0)


class MaskedBiLstm(nn.Module):
    """Two one-way LSTMs that read the padding last. That is far quicker than packed sequences."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.forwards, self.backwards = nn.LSTM(inputs, units), nn.LSTM(inputs, units)

    def forward(self, values: Tensor, lengths: Tensor) -> Tensor:
        times, clips = (torch.arange(size, device=values.device) for size in values.shape[:2])
        # This order of rows reverses each clip's own steps, and leaves its padding at the end.
        order = ((lengths - 1 - times[:, None]) % len(times) * len(clips) + clips).flatten()
        # Mixed precision would give cuDNN float16, in which these small gradients vanish.
        with torch.autocast("cuda", enabled=False):
            values = values.float() if values.is_cuda else values
            ahead, _ = self.forwards(values)
            behind, _ = self.backwards(_Reverse.apply(values, order))
        return torch.cat([ahead, _Reverse.apply(behind, order)], dim=2)


class _Reverse(torch.autograd.Function):
    """A reversal is its own inverse, so the gradient needs none of torch's slow scattering."""

    @staticmethod
    def forward(context: Any, values: Tensor, order: Tensor) -> Tensor:
        context.order = order
        return values.flatten(0, 1).index_select(0, order).view(values.shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Reverse.forward(context, gradient, context.order), None
