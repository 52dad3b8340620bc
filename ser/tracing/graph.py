"""An ONNX graph that grows by one node at a time. Values are known by name."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper, shape_inference, version_converter

OPSET, IR_VERSION = 20, 9
LARGE = 4096
"""From this many values on, a constant is weights, and no shape depends on it."""
Dims = Sequence[int | None]


class Variable(Protocol):
    name: str


class Graph:
    def __init__(self) -> None:
        self.types: dict[str, onnx.TypeProto] = {}
        self._constants: dict[str, onnx.TensorProto] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._widenings: list[onnx.NodeProto] = []
        self._changes: list[tuple[Variable, str]] = []

    def declare(self, dtype: Any, dims: Dims, name: str = "") -> str:
        name = name or f"v{len(self.types)}"
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.types[name] = helper.make_tensor_type_proto(element, dims)
        return name

    def constant(self, values: np.ndarray) -> str:
        """Equal constants are stored once, and weights in float16 if that loses nothing."""
        digest = hashlib.sha256(f"{values.dtype}{values.shape}".encode() + values.tobytes())
        if (name := f"c{digest.hexdigest()[:16]}") in self.types:
            return name
        self.declare(values.dtype, values.shape, name)
        if values.dtype == np.float32 and values.size >= LARGE and (halved := _halved(values)):
            half, scale = map(self.constant, halved)
            self._widenings += [
                helper.make_node("Cast", [half], [f"{name}_wide"], to=onnx.TensorProto.FLOAT),
                helper.make_node("Div", [f"{name}_wide", scale], [name]),
            ]
        else:
            self._constants[name] = numpy_helper.from_array(values, name)
        return name

    def add(self, kind: str, inputs: list[str], **attributes: Any) -> str:
        """The name of the node's first output, whose type ONNX infers."""
        schema = onnx.defs.get_schema(kind, OPSET)
        outputs = [f"v{len(self.types) + number}" for number in range(schema.min_output)]
        node = helper.make_node(kind, inputs, outputs, **attributes)
        known = {name: self._constants[name] for name in inputs if name in self._constants}
        small = {name: each for name, each in known.items() if np.prod(each.dims) < LARGE}
        types = {name: self.types[name] for name in inputs}
        self.types |= shape_inference.infer_node_outputs(schema, node, types, small)
        self._nodes.append(node)
        return outputs[0]

    def assign(self, variable: Variable, name: str) -> None:
        """Change an array in place."""
        self._changes.append((variable, variable.name))
        variable.name = name

    @contextmanager
    def loop(self, count: str) -> Iterator[str]:
        """Repeat what the block records, and yield the number of the turn.

        The loop's results are the arrays from outside it that the block changes in place.
        """
        outside, nodes, first_change = set(self.types), self._nodes, len(self._changes)
        turn, going = self.declare(np.int64, []), self.declare(bool, [])
        self._nodes = []
        yield turn
        changed = {old: each for each, old in self._changes[first_change:] if old in outside}
        carried = {old: self._like(old) for old in changed}
        outputs = [self.add("Identity", [going]), *(each.name for each in changed.values())]
        for node in self._nodes:
            node.input[:] = [carried.get(name, name) for name in node.input]
        inputs = [turn, going, *carried.values()]
        body = helper.make_graph(
            _needed(self._nodes, outputs), turn, self._ports(inputs), self._ports(outputs)
        )
        for old, each in changed.items():
            each.name = self._like(old)
        results = [each.name for each in changed.values()]
        self._nodes = [*nodes, helper.make_node("Loop", [count, "", *changed], results, body=body)]

    def include(self, model: onnx.ModelProto, inputs: list[str]) -> list[str]:
        """Run another model on these values, and return the names of its outputs."""
        current = version_converter.convert_version(model, OPSET)
        graph = compose.add_prefix_graph(current.graph, f"v{len(self.types)}_")
        for name, port in zip(inputs, graph.input, strict=True):
            self._nodes.append(helper.make_node("Identity", [name], [port.name]))
        self._nodes += graph.node
        self._constants |= {tensor.name: tensor for tensor in graph.initializer}
        self.types |= {port.name: port.type for port in graph.output}
        return [port.name for port in graph.output]

    def model(self, title: str, inputs: list[str], outputs: dict[str, str]) -> onnx.ModelProto:
        """`outputs` leads from the names that users see to the values."""
        for name, value in outputs.items():
            self._nodes.append(helper.make_node("Identity", [value], [name]))
            self.types[name] = self.types[value]
        nodes = _needed([*self._widenings, *self._nodes], outputs)
        read = set(_inputs(nodes))
        constants = [tensor for name, tensor in self._constants.items() if name in read]
        graph = helper.make_graph(nodes, title, self._ports(inputs), self._ports(outputs))
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        model.graph.initializer.extend(constants)
        return model

    def _like(self, name: str) -> str:
        self.types[new := f"v{len(self.types)}"] = self.types[name]
        return new

    def _ports(self, names: Iterable[str]) -> list[onnx.ValueInfoProto]:
        return [helper.make_value_info(name, self.types[name]) for name in names]


class OpenGraph(Graph):
    """Its `weights` stay outside, to be given as inputs. So it loads at once, and copies none."""

    def __init__(self) -> None:
        super().__init__()
        self.weights: dict[str, np.ndarray] = {}

    def constant(self, values: np.ndarray) -> str:
        if values.size < LARGE:
            return super().constant(values)
        self.weights[name := self.declare(values.dtype, values.shape)] = values
        return name


def _halved(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The values in float16, times a power of two that fills its range; and that power."""
    exponent = np.finfo(np.float16).maxexp - 1 - np.frexp(np.abs(values).max())[1]
    scale = np.array(2.0**exponent, np.float32)
    half = (values * scale).astype(np.float16)
    return (half, scale) if np.array_equal(half / scale, values) else None


def _needed(nodes: list[onnx.NodeProto], outputs: Iterable[str]) -> list[onnx.NodeProto]:
    """The nodes that lead to these outputs."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            kept.append(node)
            wanted.update(_inputs([node]))
    return kept[::-1]


def _inputs(nodes: Iterable[onnx.NodeProto]) -> Iterator[str]:
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from _inputs(attribute.g.node)
