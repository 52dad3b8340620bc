"""Dense layers whose products are in 8-bit integers, with a scale for each row of weights."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from ser.compute.torch_internals import int8_product

INPUT_STEPS, WEIGHT_STEPS = 254, 127
"""One more step of the input is spare, so that zero can fall on one."""
TINY = 1e-20
AT_ONCE = 2**17
"""Weights to round at a time: what the processor's cache holds."""


def int8_linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """`x @ weight.T + bias`. Each row of `x` has its own scale, as a few dwarf the others."""
    rounded, scales, sums = _rounded(weight)
    product, bias = int8_product(rounded, scales), bias.clone()

    def layer(x: Tensor) -> Tensor:
        x = x.float()
        low = x.amin(dim=1, keepdim=True).clamp_(max=0)
        step = x.amax(dim=1, keepdim=True).clamp_(min=TINY).sub_(low).div_(INPUT_STEPS)
        # Zero falls on a step, or the many activations near it would all err the same way.
        zero = low.div_(step).neg_().ceil_()
        y = product(_bytes(x.div(step).add_(zero + 0.5)), 1.0, 0).addcmul_(zero, sums, value=-1)
        return torch.addcmul(bias, y, step, out=y)

    return layer


def int8_normed_linear(
    norm: tuple[Tensor, Tensor], weight: Tensor, bias: Tensor, gelu: bool, dtype: torch.dtype
) -> Callable[[Tensor], Tensor]:
    """A layer norm with this gain and shift, a dense layer, and then a GELU if asked for.

    Normed rows are alike in size, so they share a scale, and the product does all that follows it
    in the same pass. So they must be the rows of one clip.
    """
    gain, shift = norm
    # The gains are uneven. Inputs and weights round best when each side bears half of that.
    moved = gain.abs().clamp(min=TINY).sqrt()
    rounded, scales, _ = _rounded(weight, moved)
    product, gain = int8_product(rounded, scales, bias + weight @ shift, gelu, dtype), gain / moved

    def layer(x: Tensor) -> Tensor:
        x = functional.layer_norm(x, gain.shape, gain)
        low, high = (bound.item() for bound in x.aminmax())
        if not math.isfinite(high - low):  # Bytes would hide it.
            return x.new_full((len(x), len(scales)), math.nan, dtype=dtype)
        step = (max(high, TINY) - min(low, 0)) / INPUT_STEPS
        zero = math.ceil(-min(low, 0) / step)
        return product(_bytes(torch.add(zero + 0.5, x, alpha=1 / step, out=x)), step, zero)

    return layer


def _bytes(steps: Tensor) -> Tensor:
    """torch converts twice in less time than it takes to go straight to bytes."""
    return steps.to(torch.int16).to(torch.uint8)


def _rounded(weight: Tensor, gain: Tensor | float = 1.0) -> tuple[Tensor, ...]:
    """`weight * gain` in int8, the size of each row's step, and each row's sum after rounding."""
    parts = []
    for rows in weight.split(max(1, AT_ONCE // weight.shape[1])):
        scaled = rows * gain
        # AVX2 adds neighbouring products in 16 bits, and saturates. With each pair's sum in range
        # too, it never does, so all processors give the same sums.
        pairs = scaled[:, 1::2] + scaled[:, :-1:2]
        scales = torch.maximum(_largest(scaled), _largest(pairs)).clamp_(min=TINY) / WEIGHT_STEPS
        steps = scaled.div_(scales[:, None]).round_()
        parts.append((steps.to(torch.int8), scales, steps.sum(dim=1) * scales))
    return tuple(map(torch.cat, zip(*parts, strict=True)))


def _largest(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(dim=1), -rows.amin(dim=1))
