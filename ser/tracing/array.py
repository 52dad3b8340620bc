"""The stand-in for a NumPy array. It has what ser's prediction uses, and refuses the rest."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper

from ser.tracing.graph import Dims, Graph

UFUNCS = {
    np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.remainder: "Mod",
    np.power: "Pow", np.matmul: "MatMul", np.negative: "Neg", np.absolute: "Abs", np.sqrt: "Sqrt",
    np.exp: "Exp", np.log: "Log", np.maximum: "Max", np.minimum: "Min", np.equal: "Equal",
    np.greater: "Greater", np.greater_equal: "GreaterOrEqual", np.less: "Less",
    np.less_equal: "LessOrEqual", np.bitwise_and: "And", np.bitwise_or: "Or", np.invert: "Not",
}  # fmt: skip
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}
"""What stands in for the other functions of NumPy and torch. Two modules beside this fill it."""
END = np.iinfo(np.int64).max


class Traced(NDArrayOperatorsMixin):
    """An array whose values, and perhaps lengths, are known only when the graph runs."""

    stepped: Callable[[int], "Traced"] | None = None
    """A way to `self[::step]` that does not compute the rows between."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    @property
    def dtype(self) -> np.dtype:
        return helper.tensor_dtype_to_np_dtype(self.graph.types[self.name].tensor_type.elem_type)

    @property
    def dims(self) -> list[int | None]:
        """The lengths that are the same in every run."""
        shape = self.graph.types[self.name].tensor_type.shape
        return [dim.dim_value if dim.HasField("dim_value") else None for dim in shape.dim]

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def shape(self) -> tuple[Any, ...]:
        lengths = op("Shape", self)
        return tuple(lengths[axis] if dim is None else dim for axis, dim in enumerate(self.dims))

    @property
    def size(self) -> Self:
        return op("Size", self)

    @property
    def T(self) -> Self:
        return op("Transpose", self)

    def __len__(self) -> int:
        if self.dims[0] is None:
            raise TypeError("This length depends on the audio. Use .size or .shape for len().")
        return self.dims[0]

    def __bool__(self) -> bool:
        raise TypeError("ONNX export cannot follow if, and, min or max. Use np.where, & and so on.")

    def __array__(self, *args: Any, **options: Any) -> np.ndarray:
        raise TypeError("ONNX export cannot follow a conversion to a plain array.")

    def __iter__(self) -> Iterator[Self]:
        if self.dims[0] is not None:
            yield from (self[row] for row in range(len(self)))
            return
        with self.graph.loop(self.shape[0].name) as turn:
            yield self[type(self)(self.graph, turn)]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any, out: Any = ()) -> Any:
        if ufunc in UFUNCS:
            kinds = [type(each) if type(each) in (int, float) else dtype_of(each) for each in given]
            dtypes = ufunc.resolve_dtypes((*kinds, None))
            result = op(UFUNCS[ufunc], *map(cast, given, dtypes))
        else:
            result = FUNCTIONS[ufunc](*given)
        for target in out:
            self.graph.assign(target, result.astype(target.dtype).name)
            return target
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            return NotImplemented
        return FUNCTIONS[function](*args, **options)

    def __getitem__(self, index: Any) -> Self:
        parts = index if isinstance(index, tuple) else (index,)
        result, axis = self, 0
        for place, part in enumerate(parts):
            if part is Ellipsis:
                axis = result.ndim - sum(later is not None for later in parts[place + 1 :])
            elif part is None:
                result, axis = op("Unsqueeze", result, [axis]), axis + 1
            elif isinstance(part, slice):
                result, axis = result._sliced(axis, part), axis + 1
            else:
                picks = np.flatnonzero(part) if dtype_of(part) == np.bool_ else cast(part, np.int64)
                result, axis = op("Gather", result, picks, axis=axis), axis + picks.ndim
        return result

    def __setitem__(self, run: slice, value: Any) -> None:
        """One value for a run of a vector, whose bounds count from its start."""
        places = op("Range", 0, self.size, 1)
        inside = (places >= (0 if run.start is None else run.start)) & (places < run.stop)
        self.graph.assign(self, cast(np.where(inside, value, self), self.dtype).name)

    def astype(self, dtype: Any, copy: bool = True) -> Self:
        return op("Cast", self, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def copy(self) -> Self:
        return op("Identity", self)

    def reshape(self, *shape: Any) -> Self:
        dims = [each if isinstance(each, int) and each > 0 else None for each in shape]
        return op("Reshape", self, vector(*shape), dims=dims if None in self.dims else None)

    def ravel(self) -> Self:
        return self.reshape(-1)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        raised = self if min is None else np.maximum(self, min)
        return raised if max is None else np.minimum(raised, max)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Self:
        return self._reduced("ReduceSum", np.int64, axis, keepdims)

    def mean(self, axis: int | None = None, keepdims: bool = False) -> Self:
        return self._reduced("ReduceMean", np.float64, axis, keepdims)

    def max(self, axis: int | None = None, keepdims: bool = False) -> Self:
        return cast(self._reduced("ReduceMax", np.float32, axis, keepdims), self.dtype)

    def min(self, axis: int | None = None, keepdims: bool = False) -> Self:
        return cast(self._reduced("ReduceMin", np.float32, axis, keepdims), self.dtype)

    def cumsum(self, axis: int = 0) -> Self:
        return op("CumSum", self.astype(np.int64) if self.dtype == np.bool_ else self, axis)

    def nonzero(self) -> tuple[Self]:
        """For a vector."""
        return (op("NonZero", self).ravel(),)

    def any(self) -> Any:
        return self.sum() > 0

    def std(self) -> Any:
        return np.sqrt(((self - self.mean()) ** 2).mean())

    def _reduced(self, kind: str, flags_as: type, axis: int | None, keepdims: bool) -> Self:
        values = self.astype(flags_as) if self.dtype == np.bool_ else self
        return op(kind, values, *([] if axis is None else [[axis]]), keepdims=keepdims)

    def _sliced(self, axis: int, run: slice) -> Any:
        start, stop, step = run.start, run.stop, run.step or 1
        if start is None and stop is None and (step == 1 or (self.stepped and axis == 0)):
            return self.stepped(step) if self.stepped and step > 1 else self
        bounds = [0 if start is None else start, END if stop is None else stop]
        dims = [None if own == axis else dim for own, dim in enumerate(self.dims)]
        is_fixed = not any(isinstance(bound, Traced) for bound in bounds)
        inputs = map(vector, [*bounds, axis, step])
        return op("Slice", self, *inputs, dims=None if is_fixed else dims)


def op(kind: str, *inputs: Any, dims: Dims | None = None, **attributes: Any) -> Any:
    """Record a node, one of whose inputs is traced. `dims` is for where ONNX infers too little."""
    like = next(each for each in inputs if isinstance(each, Traced))
    names = [traced(each, like).name for each in inputs]
    result = type(like)(like.graph, like.graph.add(kind, names, **attributes))
    if dims is not None:
        like.graph.declare(result.dtype, dims, result.name)
    return result


def traced(values: Any, like: Traced) -> Any:
    """The values in the graph that `like` belongs to."""
    if isinstance(values, Traced):
        return values
    return type(like)(like.graph, like.graph.constant(np.asarray(values)))


def dtype_of(values: Any) -> np.dtype:
    return (values if isinstance(values, Traced) else np.asarray(values)).dtype


def cast(values: Any, dtype: Any) -> Any:
    if isinstance(values, Traced):
        return values if values.dtype == dtype else values.astype(dtype)
    return np.asarray(values).astype(dtype, copy=False)


def vector(*numbers: Any) -> Any:
    """Whole numbers, of which any may be traced, as ONNX takes a shape."""
    return np.concatenate([cast(number, np.int64)[None] for number in numbers])
