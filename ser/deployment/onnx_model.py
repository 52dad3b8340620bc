"""`model.onnx`: prediction's own functions, traced from an utterance's samples to its answer."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ser.audio import RATE, cues, pauses, speech
from ser.audio.preprocessing import preprocess
from ser.audio.settings import AudioSettings
from ser.bundle.storage import Bundle
from ser.compute.onnx_sessions import onnx_session
from ser.core.state import State
from ser.corpora.synthetic import speak
from ser.errors import SerError
from ser.features import whisper
from ser.features.base import FeatureGroup
from ser.features.whisper_graph import traced_features
from ser.prediction.labelling import softened
from ser.prediction.model import Model
from ser.prediction.segmenting import FRAME_SECONDS
from ser.systems import SYSTEMS
from ser.tracing.array import Traced, traced
from ser.tracing.graph import Graph
from ser.tracing.numpy_functions import pad, windows

INPUT = "audio"
TOLERANCES = {"float32": 0.01, "bfloat16": 0.1, "int8": 0.1}
"""By the bundle's precision on this machine. For a rating, it is a share of its interval."""
CHECKS = (("anger", 1.0, 1.0), ("sadness", 3.0, 0.01))
"""The style, seconds and gain of each generated utterance on which the graph is checked."""


def export_graph(bundle: Bundle, state: State, groups: dict[str, FeatureGroup]) -> bytes:
    if bundle.system != "best" or not all(isinstance(g, whisper.Group) for g in groups.values()):
        raise SerError(
            f"--onnx takes a model of best on Whisper's groups alone, and this is {bundle.system} "
            f"on {', '.join(groups)}. Pack it without --onnx, or train such a model."
        )
    graph = Graph()
    audio = Traced(graph, graph.declare(np.float32, [None], INPUT))
    outputs = _answer(audio, bundle, state, groups)
    names = {name: value.astype(np.float32).name for name, value in outputs.items()}
    model = graph.model("speech emotion", [INPUT], names)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "samples"
    model.producer_name, model.producer_version = "ser", version("ser")
    order = {"classes": json.dumps(bundle.classes), "ratings": json.dumps(bundle.ratings)}
    onnx.helper.set_model_props(model, order)
    if sum(t.ByteSize() for t in model.graph.initializer) > 0.99 * onnx.checker.MAXIMUM_PROTOBUF:
        raise SerError("The encoder is too large for ONNX's 2 GB. Pack it without --onnx.")
    return model.SerializeToString()


def check_graph(file: Path, model: Model, group: FeatureGroup) -> None:
    session = onnx_session(file)
    names = [output.name for output in session.get_outputs()]
    tolerance = TOLERANCES[group.record()["precision"]]
    for style, seconds, gain in CHECKS:
        audio = (gain * speak(style, 0, 0, seconds)).astype(np.float32)
        found = dict(zip(names, session.run(names, {INPUT: audio}), strict=True))
        own = model.predict(audio, RATE)
        wanted = [own.probabilities[name] for name in model.bundle.classes]
        errors = list(found.get("probabilities", []) - np.array(wanted))
        for place, name in enumerate(model.ratings):
            low, high = own.rating_intervals[name]
            values = np.r_[found["ratings"][place], found["rating_intervals"][place]]
            errors += list((values - [own.ratings[name], low, high]) / max(high - low, 1e-3))
        if not (error := np.abs(errors).max()) <= tolerance:
            raise SerError(
                f"The ONNX graph differs from the model by {error:.3f}, so nothing was written. "
                "Install the onnx and onnxruntime of ser's lock file, or pack without --onnx."
            )


def _answer(audio: Any, bundle: Bundle, state: State, groups: dict[str, Any]) -> dict[str, Any]:
    """The steps of `Model.predict` for a recording that is one utterance."""
    found = speech.detect(audio)
    signal = preprocess(audio, AudioSettings(**bundle.audio), found.kept)
    wholes = dict.fromkeys(group.whole() for group in groups.values())
    values = {whole: traced_features(whole, signal) for whole in wholes}
    clip = {name: values[group.whole()][group.kept()] for name, group in groups.items()}
    predicted = SYSTEMS[bundle.system].predict(state, clip)
    spoken = pauses.stretches(found.voice)
    seconds = (spoken[:, 1] - spoken[:, 0]).sum() * FRAME_SECONDS
    outputs = {}
    if bundle.classes:
        outputs["probabilities"] = softened(predicted["probabilities"], seconds)
    if bundle.ratings:
        rated = predicted["ratings"]
        outputs |= {"ratings": rated[:, 0], "rating_intervals": rated[:, 1:]}
        outputs["speech_seconds"] = seconds  # Silence gets ratings that look like any others.
    return outputs


@cues.around.register(Traced)
def _around(values: Any, reach: int, beyond: str = "constant") -> Any:  # type: ignore[misc]
    return windows(pad(values, reach, beyond), 2 * reach + 1)


@cues.run_silero.register(Traced)
def _include_silero(frames: Any, hidden: Any, cell: Any) -> list[Traced]:  # type: ignore[misc]
    inputs = [traced(each, frames).name for each in (frames, hidden, cell)]
    outputs = frames.graph.include(onnx.load(cues.silero_file()), inputs)
    return [Traced(frames.graph, name) for name in outputs]
