"""Whisper's extraction on a GPU against transformers' encoder: batched, bfloat16, padded to 30 s.

Usage: python -m benchmarks.whisper_gpu MODEL_FOLDER CLIPS.npz [COUNT]

Both sides go from the same trimmed samples on the host to pooled values on the host. Only ser also
hashes each clip and fills its cache.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.compute.device import on_host, pick_device
from ser.compute.parallel import worker_count
from ser.compute.startup import tune_process
from ser.extraction import extract as extraction
from ser.features import whisper, whisper_frames, whisper_inner
from ser.features.base import Batched
from ser.features.whisper_batches import HOP, WINDOW, length_of

GROUPS = {
    "whisper": whisper.Group,
    "whisper_inner": whisper_inner.Group,
    "whisper_frames": whisper_frames.Group,
}
GOAL = 8
COUNT = 10_000
"""Clips to time, so that ser's side lasts a second or more."""
REFERENCE_BATCH, COMPARED = 64, 6


class Row(NamedTuple):
    group: str
    seconds: float
    reference_seconds: float

    def __str__(self) -> str:
        return (
            f"{self.group}: ser {self.seconds:.2f} s, transformers {self.reference_seconds:.2f} s, "
            f"{self.reference_seconds / self.seconds:.1f} times as fast (goal {GOAL})"
        )


class Reference:
    """transformers' blocks, as many as the group runs, pooled as the group pools them."""

    def __init__(self, group: whisper.Group) -> None:
        from transformers import WhisperConfig, WhisperFeatureExtractor
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        model, self.device = group.pretrained(), pick_device()
        config = WhisperConfig(**model.config | {"encoder_layers": group.depth()})
        config._attn_implementation = "sdpa"
        encoder: Any = WhisperEncoder(config)
        read = model.tensors("model.")
        encoder.load_state_dict({name: read(f"encoder.{name}") for name in encoder.state_dict()})
        self.encoder = encoder.eval().to(self.device, torch.bfloat16)
        filters = WhisperFeatureExtractor(config.num_mel_bins).mel_filters
        self.filters = torch.tensor(filters.T, dtype=torch.float32, device=self.device)
        self.framed, self.parts = bool(group.frame_ms), list[Tensor]()
        self.of_states = "states" in group.averaged
        for layer in encoder.layers[-1:] if self.framed else encoder.layers:
            if self.of_states:
                layer.register_forward_hook(lambda _, __, output: self._pool(output))
            else:
                for dense in (layer.fc2, layer.self_attn.out_proj):
                    dense.register_forward_pre_hook(lambda _, inputs: self._pool(inputs[0]))

    @torch.inference_mode()
    def __call__(self, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
        starts = range(0, len(clips), REFERENCE_BATCH)
        return on_host(self._batch(clips[at : at + REFERENCE_BATCH]) for at in starts)

    def _batch(self, clips: Sequence[np.ndarray]) -> Tensor:
        """The padding is added on the GPU, which never waits for the host."""
        pinned = self.device.type == "cuda"
        sizes = [min(len(clip), 30 * RATE) for clip in clips]
        audio = torch.zeros(len(clips), max(sizes), pin_memory=pinned)
        for row, clip, size in zip(audio.numpy(), clips, sizes, strict=True):
            row[:size] = clip[:size]
        audio = audio.to(self.device, non_blocking=True)
        audio = torch.nn.functional.pad(audio, (0, 30 * RATE - max(sizes)))
        lengths = torch.tensor(length_of(np.array(sizes)).tolist(), pin_memory=pinned)
        lengths, longest = lengths.to(self.device, non_blocking=True), int(length_of(max(sizes)))
        self.heard = (torch.arange(longest, device=self.device) < lengths[:, None, None]).bfloat16()
        hann = torch.hann_window(WINDOW, device=self.device)
        power = (
            torch.stft(audio, WINDOW, HOP, window=hann, return_complex=True)[..., :-1].abs() ** 2
        )
        levels = (self.filters @ power).clamp(min=1e-10).log10()
        mel = (levels.maximum(levels.amax(dim=(1, 2), keepdim=True) - 8) + 4) / 4
        self.parts.clear()
        self.encoder(mel.bfloat16())
        if not self.of_states:  # A block's attention runs first, but its columns come last.
            self.parts[::2], self.parts[1::2] = self.parts[1::2], self.parts[::2]
        pooled = torch.cat(self.parts, dim=2).float()
        return pooled if self.framed else pooled[:, 0] / lengths[:, None]

    def _pool(self, output: Tensor | tuple[Tensor, ...]) -> None:
        states = (output[0] if isinstance(output, tuple) else output)[:, : self.heard.shape[2]]
        if self.framed:
            runs = torch.nn.functional.avg_pool1d(states.mT, whisper_frames.POOLED, ceil_mode=True)
            self.parts.append(runs.mT)
        else:
            self.parts.append(self.heard @ states)


def rows(model: str, clips: Sequence[np.ndarray]) -> Iterator[Row]:
    """Each group's warm times on these clips, which must differ, or the cache would serve them."""
    for name, kind in GROUPS.items():
        group = kind(model, "bfloat16")
        reference = Reference(group)
        # Other clips than the timed ones, so that ser meets new shapes of batch as it would in use.
        warming = [clip[RATE // 10 :] for clip in clips[: len(clips) // 4 + 1] if len(clip) > RATE]
        _extract(group, warming)
        reference(warming[: 2 * REFERENCE_BATCH])
        yield Row(name, _extract(group, clips), _seconds(partial(reference, clips)))


def distinct(clips: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """The clips again and again, each time 10 ms shorter and a little softer."""
    turns = (place // len(clips) for place in range(count))
    return [
        clip[HOP * (turn % 8) :] * np.float32(0.99**turn)
        for turn, clip in zip(turns, cycle(clips), strict=False)
    ]


def breakdown(group: whisper.Group, clips: Sequence[np.ndarray]) -> str:
    """Microseconds a clip in each part. Extraction is no faster than its encoder or its host."""
    encoder, device = group.encoder(), pick_device()
    with patch.object(type(group), "encoder", return_value=encoder):
        extractor: Any = group.load()
    size = max(1, int(group.seconds_at_once(group.record()) * RATE / np.mean([*map(len, clips)])))
    few = clips[: 4 * size]

    def encode() -> list[np.ndarray]:
        return [v for at in range(0, len(few), size) for v in extractor.many(few[at : at + size])]

    with patch.object(encoder, "layers", wraps=encoder.layers) as layers:
        values = encode()
    batches = [call.args[0] for call in layers.call_args_list]
    heard = sum(batch.frames.sum().item() for batch in batches)
    filler = 1 - heard / sum(batch.frames.numel() for batch in batches)

    @torch.inference_mode()
    def compute() -> None:
        for batch in batches:
            encoder.batch_means(batch, group.averaged)

    known = Batched(lambda some: [values[0].copy() for _ in some])
    with patch.object(extraction, "loaded", return_value=known):
        host = _extract(group, clips)
    levelled = Preprocessed(AudioSettings(trim=False, normalize=True))
    parts: dict[str, Callable[[], float]] = {
        "extract again": lambda: _extract(group, clips) / len(clips),
        "extract with no encoder": lambda: host / len(clips),
        "the encoder on one thread": lambda: _seconds(encode) / len(few),
        "its kernels": lambda: _seconds(compute) / len(few),
        "launching them": lambda: _seconds(compute, wait=False) / len(few),
        "extract with levelling": lambda: _extract(group, clips, levelled) / len(clips),
    }
    times = ", ".join(f"{name} {1e6 * seconds():,.0f}" for name, seconds in parts.items())
    memory = ""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        encode()
        memory = (
            f"; {(torch.cuda.max_memory_allocated(device) - before) / 1e9:.2f} GB beside weights"
        )
    return (
        f"  Microseconds a clip: {times}.\n  One clip takes {_extract(group, clips[:1]):.3f} s; "
        f"{len(few) / len(batches):.0f} clips a batch, {filler:.0%} filler{memory}."
    )


def gap(group: whisper.Group, clips: Sequence[np.ndarray]) -> str:
    """The largest distance from a clip's values alone on the CPU in float32, as a share of them."""
    among, exact = clips[: 50 * COMPARED], replace(group, precision="float32")
    chosen = slice(0, None, -(-len(among) // COMPARED))
    with patch.dict(os.environ, SER_DEVICE="cpu"):
        alone = list(map(exact.load(), among[chosen]))
    gaps = []
    for each in (exact, group):
        extractor: Any = each.load()
        pairs = zip(extractor.many(among)[chosen], alone, strict=True)
        worst = max(np.linalg.norm(found - one) / np.linalg.norm(one) for found, one in pairs)
        gaps.append(f"{worst:.1e} in {each.precision}")
    return f"  Batched, against single clips on the CPU in float32: {', '.join(gaps)}."


def _extract(
    group: whisper.Group, clips: Sequence[np.ndarray], prepare: Preprocessed = extraction.UNPREPARED
) -> float:
    """The seconds that a stage's extraction takes with an empty cache."""
    named = [(str(place), clip) for place, clip in enumerate(clips)]
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, SER_CACHE=cache):
        group.record()  # The weights' digest is part of loading them.
        return _seconds(lambda: sum(1 for _ in extraction.extract(group, prepare, named)))


def _seconds(work: Callable[[], object], wait: bool = True) -> float:
    device = pick_device()
    finish = partial(torch.cuda.synchronize, device) if device.type == "cuda" else lambda: None
    finish()
    start = time.perf_counter()
    work()
    if wait:
        finish()
    return time.perf_counter() - start


def main(model: str, clips_file: str, count: str = str(COUNT)) -> None:
    with np.load(clips_file) as stored:
        clips = distinct([stored[name].astype(np.float32) for name in stored.files], int(count))
    device = pick_device()
    gpu = torch.cuda.get_device_name(device) if device.type == "cuda" else "no GPU"
    seconds = np.mean([*map(len, clips)]) / RATE
    print(f"{len(clips):,} clips of {seconds:.2f} s, {worker_count()} cores, {gpu}")
    for row in rows(model, clips):
        print(row, flush=True)
    for name, kind in GROUPS.items():
        print(name, gap(kind(model, "bfloat16"), clips), sep="\n", flush=True)
        print(breakdown(kind(model, "bfloat16"), clips), flush=True)


if __name__ == "__main__":
    tune_process()
    main(*sys.argv[1:])
