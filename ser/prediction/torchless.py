"""Whisper's groups through a cached graph, for audio that takes less time than importing torch."""

import hashlib
import json
import os
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ser.audio import RATE
from ser.bundle.storage import BundledGroup
from ser.compute.onnx_sessions import onnx_session
from ser.compute.parallel import worker_count
from ser.core.cache import Arrays, Cache
from ser.core.code import code_digest
from ser.core.state import part
from ser.errors import SerError
from ser.features import whisper
from ser.features.base import Extractor
from ser.features.registry import GROUPS, name_of
from ser.prediction.verification import check_probe, named_group

MOST_SAMPLES = 25 * RATE
"""In all. Longer audio repays the import, as torch's products are faster."""
WINDOW_ROWS = 1500
"""Whisper's 30 s. A graph takes one window."""


def graph_extractors(features: list[BundledGroup], folder: Path) -> dict[str, Extractor] | None:
    """One for each group. None if torch must run them, or say what is wrong with them."""
    if os.environ.get("SER_DEVICE") or not find_spec("onnx"):
        return None
    kinds = [GROUPS[each.group] for each in features]
    if not all(issubclass(kind, whisper.Group) and not kind.frame_ms for kind in kinds):
        return None  # The graph gives Whisper's means over time.
    if any(each.made_with["precision"] == "int8" for each in features):
        return None  # The graph is in floats, so a clip would score otherwise than in a batch.
    try:
        found = {each.group: _extractor(each, folder) for each in features}
    except (SerError, OSError):
        return None
    usable = {name: extractor for name, extractor in found.items() if extractor}
    return usable if len(usable) == len(found) else None


def _extractor(bundled: BundledGroup, folder: Path) -> Extractor | None:
    group = named_group(bundled, folder)
    whole = group.whole()
    assert isinstance(whole, whisper.Group)
    model, name = whole.pretrained(), name_of(whole)
    is_usual = name in GROUPS.built_in() and model.config["max_source_positions"] >= WINDOW_ROWS
    if not is_usual or model.digests() != bundled.weights():
        return None
    code = code_digest("ser.features.whisper_graph", GROUPS.module(name))
    store = Cache("graphs", [name, code, whole.weights_digests()])
    key = hashlib.sha256(json.dumps(bundled.made_with).encode()).hexdigest()
    allowed = store.mapped(partial(_tolerance, whole, bundled), key)["tolerance"].item()
    stored = store.mapped(partial(_traced, whole), "graph")
    session = onnx_session(stored["graph"].tobytes(), worker_count())
    weights = part(stored, "weights")

    def extract_whole(signal: np.ndarray) -> np.ndarray:
        return session.run(None, {"signal": signal, **weights})[0]

    check_probe(group, extract_whole, bundled, folder, allowed)
    return lambda signal: extract_whole(signal)[group.kept()]


def _tolerance(whole: whisper.Group, bundled: BundledGroup) -> Arrays:
    """It is kept too, since finding it takes torch."""
    return {
        "tolerance": np.array([replace(whole, precision="float32").tolerance(bundled.made_with)])
    }


def _traced(whole: whisper.Group) -> Arrays:
    from ser.features.whisper_graph import graph_and_weights

    return graph_and_weights(whole)
