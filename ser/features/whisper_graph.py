"""A Whisper group, recorded as an ONNX graph in float32."""

from dataclasses import replace
from typing import Any

import numpy as np

from ser.core.state import State, nested
from ser.features import whisper
from ser.tracing.array import Traced
from ser.tracing.graph import OpenGraph
from ser.tracing.tensor import TorchTracing


def traced_features(group: whisper.Group, signal: Any) -> Any:
    """Of the first 30 s of speech, which is all that the encoder takes at once."""
    encoder = replace(group, precision="float32").encoder(portable=True)
    with TorchTracing():
        batch = encoder.batch([signal[: encoder.most_samples]])
        means: Any = encoder.batch_means(batch, group.averaged)[0]
    return means.numpy()


def graph_and_weights(group: whisper.Group) -> State:
    """The bytes of a `graph` from `signal` to `values`, and the `weights` that it also takes."""
    graph = OpenGraph()
    signal = Traced(graph, graph.declare(np.float32, [None], "signal"))
    values = traced_features(group, signal).astype(np.float32)
    model = graph.model("features", ["signal", *graph.weights], {"values": values.name})
    return {"graph": np.frombuffer(model.SerializeToString(), np.uint8)} | nested(
        "weights", graph.weights
    )
