"""NumPy's functions on `Traced` arrays, each with only the options that ser uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.tracing.array import FUNCTIONS, Traced, cast, dtype_of, op, traced, vector


@dataclass(frozen=True)
class Spectrum:
    """ONNX has no complex numbers."""

    real: Any
    imag: Any

    @property
    def T(self) -> "Spectrum":
        return Spectrum(self.real.T, self.imag.T)

    def __getitem__(self, index: Any) -> "Spectrum":
        return Spectrum(self.real[index], self.imag[index])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any) -> Any:
        return np.sqrt(self.real**2 + self.imag**2) if ufunc is np.absolute else NotImplemented


def rfft(frames: Traced, norm: str | None = None) -> Spectrum:
    """Two products, which onnxruntime runs far faster than its DFT. It makes their matrices."""
    size = frames.shape[-1]
    turns = traced(np.arange(size), frames)[:, None] * np.arange(size // 2 + 1) % size
    circle = np.exp(-2j * np.pi * np.arange(size) / size) / {None: 1, "forward": size}[norm]
    waves = (op("Gather", part.astype(frames.dtype), turns) for part in (circle.real, circle.imag))
    return Spectrum(*(frames @ wave for wave in waves))


def windows(values: Traced, width: int, step: int = 1) -> Traced:
    """Along the first axis, which the window's axis follows."""
    starts = op("Range", 0, values.shape[0] - width + 1, step)
    result = values[starts[:, None] + np.arange(width)]
    result.stepped = partial(windows, values, width)
    return result


def pad(values: Traced, widths: Any, mode: str = "constant") -> Traced:
    if not isinstance(widths, list):
        widths = [widths if isinstance(widths, tuple) else (widths, widths)] * values.ndim
    dims = [
        dim + sum(pair) if dim and all(isinstance(width, int) for width in pair) else None
        for dim, pair in zip(values.dims, widths, strict=True)
    ]
    before, after = zip(*widths, strict=True)
    return op("Pad", values, vector(*before, *after), mode=mode, dims=dims)


def concatenate(arrays: Sequence[Any], axis: int = 0) -> Traced:
    dtype = np.result_type(*map(dtype_of, arrays))
    return op("Concat", *(cast(each, dtype) for each in arrays), axis=axis)


def full(like: Traced, shape: Any, value: Any) -> Traced:
    dims = [length if isinstance(length, int) else None for length in shape]
    return op("Expand", traced(cast(value, like.dtype), like), vector(*shape), dims=dims)


def _stack(arrays: Sequence[Any], axis: int = 0) -> Traced:
    like = next(each for each in arrays if isinstance(each, Traced))
    return concatenate([op("Unsqueeze", traced(each, like), [axis]) for each in arrays], axis)


def _where(condition: Any, chosen: Any, other: Any) -> Traced:
    kinds = [each if type(each) in (int, float) else dtype_of(each) for each in (chosen, other)]
    if (dtype := np.result_type(*kinds)) == np.bool_:  # onnxruntime has no Where for flags.
        return condition & chosen | ~condition & other
    return op("Where", condition, cast(chosen, dtype), cast(other, dtype))


def _repeat(values: Traced, count: int) -> Traced:
    return values[op("Range", 0, values.size * count, 1) // count]


def _gradient(rows: Traced, *, axis: int) -> Traced:
    def part(start: int, stop: int | None) -> Traced:
        return rows[(*[slice(None)] * axis, slice(start, stop))]

    inner = (part(2, None) - part(0, -2)) / 2
    return concatenate([part(1, 2) - part(0, 1), inner, part(-1, None) - part(-2, -1)], axis)


def _quantile(values: Traced, share: float) -> Traced:
    place = share * (values.size - 1)
    below = place.astype(np.int64)
    least = op("TopK", values, vector(np.minimum(below + 2, values.size)), largest=0, dims=[None])
    return least[below] + (place - below) * (least[-1] - least[below])


def _interp(at: Traced, knots: Traced, values: Traced) -> Traced:
    """For evenly spaced knots."""
    last = knots.size - 1
    places = ((at - knots[0]) * last / np.maximum(knots[-1] - knots[0], 1e-300)).clip(0, last)
    below = places.astype(np.int64)
    return values[below] + (places - below) * (values[np.minimum(below + 1, last)] - values[below])


def _norm(values: Traced, axis: int, keepdims: bool) -> Any:
    return np.sqrt((values**2).sum(axis, keepdims))


_STAND_INS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.arange: lambda stop: op("Range", 0, stop, 1),
    np.clip: Traced.clip,
    np.concatenate: concatenate,
    np.cumsum: Traced.cumsum,
    np.expand_dims: lambda values, axis: op("Unsqueeze", values, [axis]),
    np.fft.rfft: rfft,
    np.flatnonzero: lambda flags: flags.nonzero()[0],
    # ONNX's Div rounds towards zero.
    np.floor_divide: lambda whole, divisor: op("Div", whole - whole % divisor, divisor),
    np.gradient: _gradient,
    np.hstack: lambda arrays: concatenate(arrays, min(1, arrays[-1].ndim - 1)),
    np.interp: _interp,
    np.linalg.norm: _norm,
    np.mean: Traced.mean,
    np.not_equal: lambda one, other: ~np.equal(one, other),
    np.pad: pad,
    np.quantile: _quantile,
    np.repeat: _repeat,
    np.stack: _stack,
    np.where: _where,
    np.zeros_like: lambda values: full(values, values.shape, 0),
    sliding_window_view: windows,
}
FUNCTIONS.update(_STAND_INS)
