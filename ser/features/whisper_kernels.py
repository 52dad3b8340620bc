"""How Whisper's products are computed, for each device and precision."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ser.compute.device import has_bfloat16
from ser.compute.int8 import int8_linear, int8_normed_linear
from ser.compute.torch_internals import linear, plain_linear

MOST_SCORES = 2**20
"""Attention scores at a time: about what the processor's cache holds."""
Layer = Callable[[Tensor], Tensor]


class Kernels:
    """Layers made from float32 weights. They keep copies, or the weights file would stay mapped.

    With int8, attention and the convolutions run in the processor's fastest floats, `dtype`.
    """

    def __init__(self, device: torch.device, precision: str, portable: bool) -> None:
        self.in_int8 = precision == "int8"
        is_short = precision == "bfloat16" or (self.in_int8 and has_bfloat16(device))
        self.dtype = torch.bfloat16 if is_short else torch.float32
        self.attend = _attend if portable else ATTENTION[device.type]
        self.summed = _summed if portable else SUMS[device.type]
        self._linear = plain_linear if portable else linear

    def in_floats(self, weight: Tensor, bias: Tensor, gelu: bool = False) -> Layer:
        return self._linear(weight.flatten(1).to(self.dtype), bias.to(self.dtype, copy=True), gelu)

    def linear(self, weight: Tensor, bias: Tensor) -> Layer:
        return (int8_linear if self.in_int8 else self.in_floats)(weight, bias)

    def normed_linear(
        self, norm: tuple[Tensor, Tensor], weight: Tensor, bias: Tensor, gelu: bool = False
    ) -> Layer:
        """A layer norm and a dense layer. Without a GELU, the result is in `dtype`."""
        if self.in_int8:
            dtype = torch.float32 if gelu else self.dtype
            return int8_normed_linear(norm, weight, bias, gelu, dtype)
        dense, (gain, shift) = self.in_floats(weight, bias, gelu), map(Tensor.clone, norm)
        return lambda states: dense(functional.layer_norm(states, gain.shape, gain, shift))


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """Two plain products, which on a CPU take half the time of torch's fused attention."""
    scores = (query @ key.mT).add_(bias)
    return (scores.softmax(dim=3) @ value).transpose(1, 2)


def _attend_in_turns(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    windows, heads, rows, width = query.shape
    step = max(1, MOST_SCORES // (windows * rows * key.shape[2]))
    attended = query.new_empty(windows, rows, heads, width)
    for first in range(0, heads, step):
        some = slice(first, first + step)
        attended[:, :, some] = _attend(query[:, some], key[:, some], value[:, some], bias)
    return attended


def _attend_fused(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    # cuDNN's kernel would be compiled anew for each shape of batch.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        attended = functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
    return attended.transpose(1, 2)


def _summed(rows: Tensor, heard: Tensor) -> Tensor:
    """The sum of each window's rows, without those that `heard` marks as filler."""
    return heard.to(rows.dtype) @ rows


def _summed_in_turns(rows: Tensor, heard: Tensor) -> Tensor:
    """A CPU is slow at products with a single row."""
    pairs = zip(rows, heard.count_nonzero(dim=2).flatten().tolist(), strict=True)
    return torch.stack([own[:count].float().sum(dim=0, keepdim=True) for own, count in pairs])


ATTENTION = {"cpu": _attend_in_turns, "cuda": _attend_fused, "mps": _attend}
SUMS = {"cpu": _summed_in_turns, "cuda": _summed, "mps": _summed}
