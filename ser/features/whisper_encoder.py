"""Whisper's encoder at a clip's true length, instead of padded to 30 s.

Each clip runs alone, so its values cannot depend on any other clip. ONNX export traces
`window_means`, where a length that depends on the clip is read from `shape`, not with `len`.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ser.audio import RATE
from ser.compute.device import pick_device
from ser.compute.torch_internals import linear, plain_linear
from ser.features.mel import mel_filters
from ser.features.pretrained import Pretrained

WINDOW, HOP = 400, 160
PADDING_STRIDE = 7
ROW_STEP, KEY_STEP = 8, 32
"""A CPU compiles a kernel for each shape, so rows and keys are filled up to multiples of these."""
MOST_SCORES = 2**20
"""Attention scores at a time: about what the processor's cache holds."""
Layer = Callable[[Tensor], Tensor]
Reader = Callable[[str], Tensor]


class Kernels(NamedTuple):
    """How the products are computed."""

    dtype: torch.dtype
    linear: Callable[[Tensor, Tensor, bool], Layer]
    attend: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


class Block:
    def __init__(self, read: Reader, name: str, heads: int, kernels: Kernels) -> None:
        attention, self.heads = f"{name}.self_attn", heads
        dtype, self.attend = kernels.dtype, kernels.attend
        query, value = (read(f"{attention}.{part}_proj.bias") for part in "qv")
        scale = (len(query) // heads) ** -0.5
        weights = [read(f"{attention}.{part}_proj.weight") for part in "qkv"]
        weight = torch.cat([part.to(dtype) for part in (weights[0] * scale, *weights[1:])])
        bias = torch.cat([query * scale, torch.zeros_like(query), value])
        self.attention_norm = _layer_norm(read, f"{attention}_layer_norm")
        self.query_key_value = kernels.linear(weight, bias.to(dtype), False)
        self.attention_out = _linear(read, f"{attention}.out_proj", kernels)
        self.mlp_norm = _layer_norm(read, f"{name}.final_layer_norm")
        self.expand = _linear(read, f"{name}.fc1", kernels, gelu=True)
        self.contract = _linear(read, f"{name}.fc2", kernels)

    def __call__(self, states: Tensor, length: int, padding: Tensor, bias: Tensor) -> "Output":
        """`padding` holds the keys and values after the clip's end, and `bias` weighs every key."""
        projected = self.query_key_value(self.attention_norm(states))
        heads = projected.view(states.shape[0], 3, self.heads, -1).permute(1, 2, 0, 3)
        key, value = torch.cat([heads[1:], padding], dim=2)
        attended = self.attend(heads[0], key, value, bias).flatten(1)
        states = states + self.attention_out(attended)
        activations = self.expand(self.mlp_norm(states))
        finish = cache(lambda: states + self.contract(activations))
        return Output(length, activations, attended, heads[1:], finish)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """Two plain products, which on a CPU take half the time of torch's fused attention."""
    scores = torch.bmm(query, key.mT).add_(bias)
    return torch.bmm(scores.softmax(dim=2), value).transpose(0, 1)


def _attend_in_turns(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    heads, rows, width = query.shape
    step = max(1, MOST_SCORES // (rows * key.shape[1]))
    attended = query.new_empty(rows, heads, width)
    for first in range(0, heads, step):
        some = slice(first, first + step)
        attended[:, some] = _attend(query[some], key[some], value[some], bias)
    return attended


class Output(NamedTuple):
    """What one block makes of a window: a row for each 20 ms, and filler from `length` on."""

    length: int
    activations: Tensor
    attended: Tensor
    keys_and_values: Tensor
    finish: Callable[[], Tensor]

    @property  # Python 3.11's cached_property would let only one thread compute at a time.
    def states(self) -> Tensor:
        """Computed on demand, as the last block's often goes unread."""
        return self.finish()

    def rows(self, field: str) -> Tensor:
        return getattr(self, field)[: self.length]


class Encoder:
    """The first `depth` blocks. Products run in `precision`; sums between blocks in float32.

    A `portable` one does without the kernels that are tuned to a device, so that it can be traced.
    """

    def __init__(
        self, model: Pretrained, depth: int, precision: str, portable: bool = False
    ) -> None:
        self.device = torch.device("cpu") if portable else pick_device()
        self.dtype = getattr(torch, precision)
        products = (plain_linear, _attend) if portable else (linear, _attend_in_turns)
        kernels = Kernels(self.dtype, *products)
        stored, config = model.tensors("model."), model.config

        def read(name: str) -> Tensor:
            """Whatever is kept must be a copy, or it keeps the whole weights file mapped."""
            return stored(f"encoder.{name}").to(self.device)

        filters = mel_filters(WINDOW, config["num_mel_bins"], np.float64)
        self.filters = torch.tensor(filters, dtype=torch.float32, device=self.device)
        self.positions = read("embed_positions.weight").clone()
        self.most_samples = 2 * HOP * len(self.positions)
        self.convolutions = [_linear(read, f"conv{n}", kernels, gelu=True) for n in (1, 2)]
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
        kept = [
            output.keys_and_values[:, :, : output.length : PADDING_STRIDE].float()
            for output in self.layers(window)
        ]
        return torch.stack(kept).cpu().numpy()

    def attend_to(self, padding: np.ndarray) -> None:
        self.padding_keys = padding.shape[3]
        filled = functional.pad(torch.tensor(padding), (0, 0, 0, KEY_STEP))
        self.padding = filled.to(self.device, self.dtype)

    def windows(self, samples: np.ndarray) -> list[np.ndarray]:
        """Equal parts that each fit the position table."""
        return np.array_split(samples, math.ceil(len(samples) / self.most_samples) or 1)

    def layers(self, window: np.ndarray) -> Iterator[Output]:
        window = np.pad(window, (0, np.maximum(0, WINDOW - window.size)))
        states, length = self._embed(self._log_mel(torch.tensor(window, device=self.device)))
        padding, bias = self._padding_after(states, length)
        output = None
        for block, keys in zip(self.blocks, padding, strict=True):
            output = block(output.states if output else states, length, keys, bias)
            yield output

    @torch.inference_mode()
    def means(self, samples: np.ndarray, of: tuple[str, ...]) -> np.ndarray:
        """These fields of each block's `Output`, averaged over time, end to end."""
        windows = [self.window_means(window, of) for window in self.windows(samples)]
        return torch.stack(windows).mean(dim=0).cpu().numpy()

    def window_means(self, window: np.ndarray, of: tuple[str, ...]) -> Tensor:
        parts = (output.rows(name) for output in self.layers(window) for name in of)
        return torch.cat([part.sum(dim=0).float() / part.shape[0] for part in parts])

    def _embed(self, mel: Tensor) -> tuple[Tensor, int]:
        """The rows that the first block reads, and how many of them are not filler."""
        states, frames = mel, mel.shape[0]
        length = (frames + 1) // 2
        rows = _filled(length, ROW_STEP)
        for stride, convolution in enumerate(self.convolutions, start=1):
            padded = functional.pad(states[:frames], (0, 0, 1, 1 + 2 * rows - frames))
            states = convolution(padded.unfold(0, 3, stride).flatten(1))
        return states + functional.pad(self.positions[:length], (0, 0, 0, rows - length)), length

    def _padding_after(self, states: Tensor, length: int) -> tuple[Tensor, Tensor]:
        """Each block's padding after the clip's end, and a bias that hides all filler."""
        rows = states.shape[0]
        first = np.minimum(length // PADDING_STRIDE + 1, self.padding_keys)
        end = rows + self.padding_keys - first
        bias = states.new_full((_filled(end, KEY_STEP),), -math.inf, dtype=self.dtype)
        bias[:length], bias[rows:end] = 0, math.log(PADDING_STRIDE)
        return self.padding[:, :, :, first : first + bias.shape[0] - rows], bias

    def _log_mel(self, samples: Tensor) -> Tensor:
        hann = torch.hann_window(WINDOW, dtype=self.filters.dtype, device=self.device)
        spectrum = torch.stft(samples, WINDOW, HOP, window=hann, return_complex=True).T[:-1]
        levels = ((spectrum.real**2 + spectrum.imag**2) @ self.filters).clamp(min=1e-10).log10()
        return (levels.maximum(levels.max() - 8) + 4) / 4


def _linear(read: Reader, name: str, kernels: Kernels, gelu: bool = False) -> Layer:
    weight, bias = read(f"{name}.weight").flatten(1), read(f"{name}.bias")
    return kernels.linear(weight.to(kernels.dtype), bias.to(kernels.dtype, copy=True), gelu)


def _layer_norm(read: Reader, name: str) -> Layer:
    weight, bias = read(f"{name}.weight").clone(), read(f"{name}.bias").clone()
    return lambda states: functional.layer_norm(states, weight.shape, weight, bias)


def _filled(count: int, step: int) -> int:
    return count + -count % step
