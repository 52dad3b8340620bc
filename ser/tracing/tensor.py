"""The stand-in for a torch tensor: a `Traced` array with torch's spelling, all in float32."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ser.tracing.array import FUNCTIONS, Traced, cast, op
from ser.tracing.numpy_functions import Spectrum, concatenate, pad, rfft, windows


class TracedTensor(Traced):
    view = Traced.reshape
    add_ = Traced.__add__

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, options: Any = None) -> Any:
        return FUNCTIONS[function](*args, **options or {})

    @property
    def mT(self) -> Self:
        return self.transpose(self.ndim - 2, self.ndim - 1)

    def permute(self, *axes: int) -> Self:
        return op("Transpose", self, perm=axes)

    def transpose(self, one: int, other: int) -> Self:
        return self.permute(*({one: other, other: one}.get(at, at) for at in range(self.ndim)))

    def flatten(self, start: int) -> Self:
        return self.reshape(*self.shape[:start], -1)

    def unfold(self, axis: int, width: int, step: int) -> Any:
        """For a matrix's rows."""
        return op("Transpose", windows(self, width, step), perm=(0, 2, 1))

    def expand(self, *shape: int) -> Self:
        """For a batch of one window."""
        return self

    def amax(self, dim: int) -> Self:
        return self.max(dim)

    def softmax(self, dim: int) -> Self:
        return op("Softmax", self, axis=dim)

    def sum(self, dim: int) -> Self:  # type: ignore[override]
        return super().sum(dim)

    def maximum(self, other: Any) -> Any:
        return np.maximum(self, other)

    def clamp(self, min: float) -> Any:
        return self.maximum(min)

    def log10(self) -> Any:
        return np.log(self) / math.log(10)

    def to(self, dtype: torch.dtype) -> Self:
        return self

    def float(self) -> Self:
        return self

    def numpy(self) -> Traced:
        return Traced(self.graph, cast(self, np.float32).name)


class TorchTracing(TorchFunctionMode):
    """While it is entered, a traced array may become a tensor, and a traced length cut one."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in (torch.as_tensor, torch.arange) and isinstance(args[0], Traced):
            made = op("Range", 0, args[0], 1) if function is torch.arange else args[0]
            return TracedTensor(made.graph, made.name)
        if function is torch.Tensor.__getitem__:
            values, index = args
            parts = index if isinstance(index, tuple) else (index,)
            for end in (part.stop for part in parts if isinstance(part, slice)):
                if isinstance(end, Traced):
                    return TracedTensor(end.graph, end.graph.constant(values.numpy()))[index]
        return function(*args, **kwargs or {})


def _pad(values: Traced, widths: Sequence[Any], **constant_zeros: Any) -> Traced:
    pairs = list(zip(widths[::2], widths[1::2], strict=True))[::-1]
    return pad(values, [(0, 0)] * (values.ndim - len(pairs)) + pairs)


def _stft(
    samples: Traced, size: int, hop_length: int, window: torch.Tensor, **uncentred: Any
) -> Spectrum:
    return rfft(windows(samples, size, hop_length) * window).T


def _layer_norm(values: Traced, shape: Any, weight: Any, bias: Any, eps: float) -> Traced:
    return op("LayerNormalization", values, weight, bias, epsilon=eps)


_STAND_INS: dict[Callable[..., Any], Callable[..., Any]] = {
    functional.gelu: lambda values: op("Gelu", values),
    functional.layer_norm: _layer_norm,
    functional.linear: lambda values, weight, bias: op("Gemm", values, weight, bias, transB=1),
    functional.pad: _pad,
    torch.cat: lambda tensors, dim=0: concatenate(tensors, dim),
    torch.stft: _stft,
}
FUNCTIONS.update(_STAND_INS)
