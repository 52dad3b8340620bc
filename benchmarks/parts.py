"""Timings of one part of ser, or of its reference, each in a process of its own.

They leave out imports and loading weights, and print their result as JSON.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import ser
from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.compute.parallel import parallel_map, processes, worker_count
from ser.compute.startup import tune_process
from ser.compute.torch_internals import linear, use_one_core
from ser.core.tables import stream_sequences
from ser.extraction.extract import extract
from ser.features import whisper_inner
from ser.features.registry import make_group
from ser.systems.scbamm.settings import PAPER, ScbammProfile

LEVELLED = Preprocessed(AudioSettings(trim=False, normalize=True))
"""The clips come trimmed, so that ser and its references work on the same samples."""


def extraction(name: str, clips_file: str) -> float:
    """Through the cache and the pool, as a stage extracts."""
    return _extraction(name, _clips(clips_file))


def smile_alone(name: str, clips_file: str) -> float:
    import opensmile

    clips = _clips(clips_file)
    smile = opensmile.Smile(opensmile.FeatureSet[make_group(name, {}).record()["feature_set"]])
    return _seconds(lambda: [smile(clip, RATE) for clip in clips])


def frames(clips_file: str) -> float:
    clips, extractor = _clips(clips_file), make_group("frames", {}).load()
    extractor(clips[0][:RATE])
    with threadpool_limits(1):
        return _seconds(lambda: [extractor(clip) for clip in clips])


def whisper_rates(name: str, clips_file: str) -> list[float]:
    """Operations a second in extraction and in plain products, timed by turns."""
    clips, seconds, peaks = _clips(clips_file), 0.0, [_matrix_rate()]
    for first in range(4):
        seconds += _extraction(name, clips[first::4])
        peaks.append(_matrix_rate())
    group = make_group(name, {})
    return [sum(_operations(group, len(clip)) for clip in clips) / seconds, statistics.mean(peaks)]


def scbamm(data: str, folds: str, epochs: str) -> float:
    """Seconds for that many folds at the paper's size, in the pool that the stage uses."""
    from ser.compute.work import Work

    import_module("ser.systems.scbamm.model")  # Before the clock starts.
    profile, parts = replace(PAPER, epochs=int(epochs)), _training_parts(data, int(folds))
    job = partial(_fit_scbamm, profile)
    return _seconds(lambda: list(parallel_map(job, parts, Work("all", fits=len(parts)))))


def _fit_scbamm(profile: ScbammProfile, part: Any) -> Any:
    """A GPU's workers are spawned, so they can be sent no local function."""
    from ser.systems.scbamm.model import fit

    return fit([part[0]], 10, part[1], "scbamm", profile, 0.1, 0)


def plain_scbamm(data: str, folds: str, epochs: str) -> float:
    from benchmarks.plain_scbamm import training_seconds
    from ser.compute.device import pick_device

    def job(part: Any) -> float:
        use_one_core()
        return training_seconds(part[0], part[1].labels, int(epochs))

    parts = _training_parts(data, int(folds))
    if pick_device().type == "cuda":
        return sum(map(job, parts))
    return max(parallel_map(job, parts, partial(processes, workers=len(parts))))


def loaded_model(folder: str, *files: str) -> float:
    model = ser.load(folder)
    return statistics.median([_seconds(partial(model.predict, file)) for file in files][1:])


def _clips(file: str) -> list[np.ndarray]:
    return list(np.load(file).values())


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _extraction(name: str, clips: list[np.ndarray]) -> float:
    group, noise = make_group(name, {}), np.random.default_rng().random(RATE, np.float32)
    list(extract(group, LEVELLED, [("loading", noise)]))
    return _seconds(lambda: list(extract(group, LEVELLED, (("", clip) for clip in clips))))


def _operations(group: Any, samples: int) -> float:
    """Two for each multiply-add in the matrix products that the clip needs. Filler counts not."""
    config, windows = group.pretrained().config, -(-samples // (30 * RATE))
    width, hidden, rows = config["d_model"], config["encoder_ffn_dim"], samples / 320 / windows
    inner = isinstance(group, whisper_inner.Group)
    keys = rows + (1500 - rows) / 7 if inner else rows
    block = 4 * width**2 + 2 * width * hidden + 2 * width * keys
    stem = 3 * width * (2 * config["num_mel_bins"] + width)
    unread = width * hidden if inner else 0  # The last block's output.
    return 2 * windows * rows * (stem + group.depth() * block - unread)


def _matrix_rate() -> float:
    """Large products on every core, with packed weights: the most that torch gets here."""
    import torch

    from ser.compute.device import pick_device
    from ser.features.pretrained import resolve_precision

    device, dtype = pick_device(), getattr(torch, resolve_precision("auto"))
    size, count = (8192 if device.type == "cuda" else 2048), 20 * worker_count()
    matrix = torch.randn(size, size).to(device, dtype)
    multiply = linear(matrix, matrix[0])

    def product(_: int) -> float:
        use_one_core()
        return multiply(matrix[: size // 2])[0, 0].item()

    product(0)
    return count * size**3 / _seconds(lambda: list(parallel_map(product, range(count))))


def _training_parts(data: str, count: int) -> list[tuple[list[np.ndarray], Any]]:
    from ser.crossval.folds import CrossValidation

    clips = [values for _, values in stream_sequences(Path(data, "features", "frames.parquet"))]
    folds = CrossValidation(Path(data)).folds[:-1]
    chosen = [folds[index % len(folds)] for index in range(count)]
    return [([clips[row] for row in fold.train], fold.targets) for fold in chosen]


if __name__ == "__main__":
    tune_process()
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
