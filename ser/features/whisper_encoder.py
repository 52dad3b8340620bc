"""Whisper's encoder at a clip's true length, instead of padded to 30 s.

A GPU takes windows in batches, and a CPU one by one. Either way a clip's values depend on no other
clip, beyond rounding. ONNX export traces `batch` and `batch_means`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ser.audio import RATE
from ser.compute.device import on_host, one_at_a_time, pick_device
from ser.features.mel import mel_filters
from ser.features.pretrained import Pretrained
from ser.features.whisper_batches import (
    HOP,
    KEY_STEP,
    PADDING_STRIDE,
    ROW_STEP,
    WINDOW,
    Batch,
    batch_of,
    by_length,
    length_of,
)
from ser.features.whisper_kernels import Kernels

MOST_ROWS = {"cpu": 0, "cuda": 2**14, "mps": 0}
"""In a batch of several windows. whisper-small then needs under 1 GB of a GPU.

A CPU takes one window, as int8 gives all the rows of a batch one scale.
"""
Reader = Callable[[str], Tensor]


class Block:
    def __init__(self, read: Reader, name: str, heads: int, kernels: Kernels) -> None:
        attention, self.heads, self.attend = f"{name}.self_attn", heads, kernels.attend
        query, value = (read(f"{attention}.{part}_proj.bias") for part in "qv")
        scale = (len(query) // heads) ** -0.5
        weights = [read(f"{attention}.{part}_proj.weight") for part in "qkv"]
        weight = torch.cat([weights[0] * scale, *weights[1:]])
        bias = torch.cat([query * scale, torch.zeros_like(query), value])
        norm = _weights(read, f"{attention}_layer_norm")
        self.query_key_value = kernels.normed_linear(norm, weight, bias)
        self.attention_out = kernels.linear(*_weights(read, f"{attention}.out_proj"))
        norm = _weights(read, f"{name}.final_layer_norm")
        self.expand = kernels.normed_linear(norm, *_weights(read, f"{name}.fc1"), gelu=True)
        self.contract = kernels.linear(*_weights(read, f"{name}.fc2"))

    def __call__(self, states: Tensor, padding: Tensor | None, bias: Tensor) -> "Output":
        """`padding` holds the keys and values after a clip's end, and `bias` weighs every key."""
        projected = self.query_key_value(states)
        shape = (bias.shape[0], -1, 3, self.heads, states.shape[1] // self.heads)
        heads = projected.view(*shape).permute(2, 0, 3, 1, 4)
        key, value = heads[1:] if padding is None else torch.cat([heads[1:], padding], dim=3)
        attended = self.attend(heads[0], key, value, bias).reshape(*states.shape)
        states = states + self.attention_out(attended)
        activations = self.expand(states)
        finish = cache(lambda: states + self.contract(activations))
        return Output(activations, attended, heads[1:], finish)


class Output(NamedTuple):
    """What one block makes of a batch: the rows of each window in turn, with their filler."""

    activations: Tensor
    attended: Tensor
    keys_and_values: Tensor
    finish: Callable[[], Tensor]

    @property
    def states(self) -> Tensor:
        """Computed on demand, as the last block's often goes unread."""
        return self.finish()


class Encoder:
    """The first `depth` blocks. Products run in `precision`; sums between blocks in float32.

    A `portable` one does without the kernels that are tuned to a device, so that it can be traced.
    """

    def __init__(
        self, model: Pretrained, depth: int, precision: str, portable: bool = False
    ) -> None:
        self.device = torch.device("cpu") if portable else pick_device()
        kernels = Kernels(self.device, precision, portable)
        self.dtype, self.summed = kernels.dtype, kernels.summed
        stored, config = model.tensors("model."), model.config

        def read(name: str) -> Tensor:
            """Whatever is kept must be a copy, or it keeps the whole weights file mapped."""
            return stored(f"encoder.{name}").to(self.device)

        filters = mel_filters(WINDOW, config["num_mel_bins"], np.float64)
        self.filters = torch.tensor(filters, dtype=torch.float32, device=self.device)
        self.hann = torch.hann_window(WINDOW, dtype=torch.float32, device=self.device)
        positions = read("embed_positions.weight")
        self.positions = functional.pad(positions, (0, 0, 0, ROW_STEP))
        self.most_samples = 2 * HOP * len(positions)
        self.convolutions = [
            kernels.in_floats(*_weights(read, name), gelu=True) for name in ("conv1", "conv2")
        ]
        heads = config["encoder_attention_heads"]
        self.blocks = [Block(read, f"layers.{n}", heads, kernels) for n in range(depth)]
        self.attend_to(np.zeros((depth, 2, heads, 0, config["d_model"] // heads)))

    def padding_of_a_window(self) -> np.ndarray:
        """Keys and values for `attend_to`, which let clips attend to the padding that they lack.

        Whisper learned on 30 s windows and parks attention in their padding, whose keys and values
        hardly depend on the clip. So they are computed once, and one in seven stands for the rest.
        """
        window = np.zeros(self.most_samples, np.float32)
        # A burst sets the log-mel floor as speech would. RandomState's stream never changes.
        window[: RATE // 4] = np.random.RandomState(0).normal(0, 0.1, RATE // 4)
        rows = slice(0, length_of(window.size), PADDING_STRIDE)
        with one_at_a_time(self.device):
            outputs = self.layers(self.batch([window]))
            kept = [output.keys_and_values[:, 0, :, rows].float() for output in outputs]
        return torch.stack(kept).cpu().numpy()

    def attend_to(self, padding: np.ndarray) -> None:
        self.padding_keys = padding.shape[3]
        filled = functional.pad(torch.tensor(padding), (0, 0, 0, KEY_STEP))
        self.padding = filled[:, :, None].to(self.device, self.dtype)

    def means(self, clips: Sequence[np.ndarray], of: tuple[str, ...]) -> list[np.ndarray]:
        """For each clip, these fields of each block's `Output`, averaged over time, end to end."""
        results = self._each_window(clips, partial(self.batch_means, of=of))
        return [means[0] if len(means) == 1 else np.mean(means, axis=0) for means in results]

    def states(self, clips: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """For each clip, the last block's output: a row for each 20 ms."""
        for clip, states in zip(clips, self._each_window(clips, self._last_states), strict=True):
            pairs = zip(self._windows(clip), states, strict=True)
            yield np.concatenate([rows[: length_of(window.size)] for window, rows in pairs])

    def batch(self, windows: Sequence[np.ndarray]) -> Batch:
        return batch_of(windows, self.padding_keys, self.device)

    def batch_means(self, batch: Batch, of: tuple[str, ...]) -> Tensor:
        heard = batch.frames[:, None, ::2]
        parts = (getattr(output, name) for output in self.layers(batch) for name in of)
        sums = [self.summed(_by_window(part, batch), heard) for part in parts]
        return (torch.cat(sums, dim=2).float() / heard.sum(dim=2)[:, None])[:, 0]

    def layers(self, batch: Batch) -> Iterator[Output]:
        states, bias = self._embed(self._log_mel(batch), batch), batch.bias.to(self.dtype)
        windows, rows = batch.frames.shape[0], batch.frames.shape[1] // 2
        if self.padding_keys:
            keys = self.padding[..., batch.first_key : batch.first_key + bias.shape[3] - rows, :]
            padding = list(keys.expand(-1, -1, windows, -1, -1, -1))
        else:
            padding, bias = [None] * len(self.blocks), bias[..., :rows]
        output = None
        for block, after in zip(self.blocks, padding, strict=True):
            output = block(output.states if output else states, after, bias)
            yield output

    def _windows(self, samples: np.ndarray) -> list[np.ndarray]:
        """Equal parts that each fit the position table."""
        count = math.ceil(len(samples) / self.most_samples)
        return np.array_split(samples, count) if count > 1 else [samples]

    @torch.inference_mode()
    def _each_window(
        self, clips: Sequence[np.ndarray], compute: Callable[[Batch], Tensor]
    ) -> list[list[np.ndarray]]:
        """What `compute` gives for each window of each clip."""
        split = [self._windows(clip) for clip in clips]
        windows = [window for parts in split for window in parts]
        batches = by_length([window.size for window in windows], MOST_ROWS[self.device.type])

        def computed(places: list[int]) -> Tensor:
            batch = self.batch([windows[place] for place in places])
            with one_at_a_time(self.device):
                return compute(batch)

        found: dict[int, np.ndarray] = {}
        for places, values in zip(batches, on_host(map(computed, batches)), strict=True):
            found.update(zip(places, values, strict=True))
        in_order = (found[place] for place in range(len(windows)))
        return [list(islice(in_order, len(parts))) for parts in split]

    def _last_states(self, batch: Batch) -> Tensor:
        last = next(islice(self.layers(batch), len(self.blocks) - 1, None))
        return _by_window(last.states, batch)

    def _embed(self, mel: Tensor, batch: Batch) -> Tensor:
        """The rows that the first block reads. Zeroed filler is the convolutions' padding."""
        states, heard = mel, batch.frames.reshape(-1, 1)
        for stride, convolution in enumerate(self.convolutions, start=1):
            padded = functional.pad(states * heard.to(states.dtype), (0, 0, 1, 1))
            states = convolution(padded.unfold(0, 3, stride).flatten(1))
        placed = _by_window(states, batch) + self.positions[: batch.frames.shape[1] // 2]
        return placed.reshape(-1, states.shape[1])

    def _log_mel(self, batch: Batch) -> Tensor:
        """Each window is mirrored at its own ends, and has its own floor."""
        starts, last = batch.spans
        times = torch.arange(batch.frames.shape[1] * HOP, device=self.device) - WINDOW // 2
        mirrored = batch.samples[(last - abs(last - abs(times))).clamp(min=0) + starts]
        signal = functional.pad(mirrored.reshape(-1), (0, WINDOW - HOP))
        spectrum = torch.stft(
            signal, WINDOW, HOP, window=self.hann, center=False, return_complex=True
        ).T
        power = _by_window((spectrum.real**2 + spectrum.imag**2) @ self.filters, batch)
        levels = (power * batch.frames[:, :, None]).clamp(min=1e-10).log10()
        floors = levels.flatten(1).amax(dim=1)[:, None, None] - 8
        return ((levels.maximum(floors) + 4) / 4).reshape(-1, power.shape[2])


def _by_window(rows: Tensor, batch: Batch) -> Tensor:
    return rows.reshape(batch.frames.shape[0], -1, rows.shape[1])


def _weights(read: Reader, name: str) -> tuple[Tensor, Tensor]:
    return read(f"{name}.weight"), read(f"{name}.bias")
