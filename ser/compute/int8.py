"""A dense layer whose product is in 8-bit integers, with a scale for each row of either side."""

from collections.abc import Callable

import torch
from torch import Tensor

from ser.compute.torch_internals import int8_product

INPUT_STEPS, WEIGHT_STEPS = 255, 127
TINY = 1e-20


def int8_linear(weight: Tensor, bias: Tensor, gelu: bool = False) -> Callable[[Tensor], Tensor]:
    """`x @ weight.T + bias`, and then a GELU if asked for. No row's result depends on another."""
    # AVX2 adds neighbouring products in 16 bits, and saturates. With each pair's sum in range
    # too, it never does, so all processors give the same sums.
    pairs = weight[:, 1::2] + weight[:, :-1:2]
    scales = torch.maximum(_largest(weight), _largest(pairs)).clamp(min=TINY) / WEIGHT_STEPS
    rounded = (weight / scales[:, None]).round_()
    product, sums = int8_product(rounded.to(torch.int8), scales), rounded.sum(dim=1) * scales

    def layer(x: Tensor) -> Tensor:
        low = x.amin(dim=1, keepdim=True).clamp_(max=0)
        step = x.amax(dim=1, keepdim=True).clamp_(min=TINY).sub_(low).div_(INPUT_STEPS - 1)
        # Zero falls on a step, or the many activations near it would all err the same way.
        zero = low.div_(step).neg_().ceil_()
        # torch converts twice in less time than it takes to go straight to bytes.
        steps = x.div(step).add_(zero + 0.5).to(torch.int16).to(torch.uint8)
        y = product(steps).addcmul_(zero, sums, value=-1)
        torch.addcmul(bias, y, step, out=y)
        return torch.nn.functional.gelu(y) if gelu else y

    return layer


def _largest(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(dim=1), -rows.amin(dim=1))
