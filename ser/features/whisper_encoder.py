"""Whisper's encoder at a clip's true length, instead of padded to 30 s.

Each clip runs alone, so its values cannot depend on any other clip.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ser.device import pick_device
from ser.features.pretrained import Pretrained, dense

RATE, WINDOW, HOP = 16_000, 400, 160
PADDING_STRIDE = 7
Layer = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Block:
    heads: int
    attention_norm: Layer
    query_key_value: Layer
    attention_out: Layer
    mlp_norm: Layer
    expand: Layer
    contract: Layer

    def __call__(self, states: Tensor, padding: Tensor | None) -> "Output":
        projected = self.query_key_value(self.attention_norm(states))
        heads = projected.view(1, len(states), 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        query, keys_and_values, weights = heads[0], heads[1:], None
        if padding is not None:
            beyond = padding[:, :, :, len(states) // PADDING_STRIDE + 1 :]
            keys_and_values = torch.cat([keys_and_values, beyond], dim=3)
            weights = query.new_zeros(1, keys_and_values.shape[3])
            weights[:, len(states) :] = math.log(PADDING_STRIDE)
        key, value = keys_and_values
        attended = functional.scaled_dot_product_attention(query, key, value, weights)
        attended = attended[0].transpose(0, 1).flatten(1)
        states = states + self.attention_out(attended)
        activations = functional.gelu(self.expand(self.mlp_norm(states)))
        return Output(states + self.contract(activations), activations, attended, heads[1:])


class Output(NamedTuple):
    """What one block makes of a window, with a row for each 20 ms."""

    states: Tensor
    activations: Tensor
    attended: Tensor
    keys_and_values: Tensor


class Encoder:
    """The first `depth` blocks. Products run in `precision`; sums between blocks in float32."""

    def __init__(self, model: Pretrained, depth: int, precision: str) -> None:
        self.device, self.dtype = pick_device(), getattr(torch, precision)
        read = model.tensors("model.")
        self._read = lambda name: read(f"encoder.{name}").to(self.device)
        self.filters = mel_filters(model.config["num_mel_bins"]).to(self.device)
        self.positions = self._read("embed_positions.weight").clone()
        self.convolutions = [self._linear("conv1"), self._linear("conv2")]
        heads = model.config["encoder_attention_heads"]
        self.blocks = [self._block(f"layers.{index}", heads) for index in range(depth)]
        self.padding: list[Tensor | None] = [None] * depth
        del self._read  # It keeps the whole weights file mapped.

    def remember_padding(self) -> None:
        """Let clips attend to the padding that they lack, at almost no cost.

        Whisper learned on 30 s windows and parks attention in their padding, whose keys and values
        hardly depend on the clip. So they are computed once, and one in seven stands for the rest.
        """
        window = np.zeros(2 * HOP * len(self.positions), np.float32)
        # A burst sets the log-mel floor as speech would. RandomState's stream never changes.
        window[: RATE // 4] = np.random.RandomState(0).normal(0, 0.1, RATE // 4)
        kept = [out.keys_and_values[:, :, :, ::PADDING_STRIDE] for out in self.layers(window)]
        self.padding = [values.contiguous() for values in kept]

    def windows(self, samples: np.ndarray) -> list[np.ndarray]:
        """Equal parts that each fit the position table."""
        samples = np.pad(samples, (0, max(0, WINDOW - len(samples))))
        return np.array_split(samples, math.ceil(len(samples) / (2 * HOP * len(self.positions))))

    @torch.inference_mode()
    def layers(self, window: np.ndarray) -> Iterator[Output]:
        states = self._log_mel(torch.tensor(window, device=self.device))
        for stride, convolution in enumerate(self.convolutions, start=1):
            patches = functional.pad(states, (0, 0, 1, 1)).unfold(0, 3, stride).flatten(1)
            states = functional.gelu(convolution(patches))
        states = states + self.positions[: len(states)]
        for block, padding in zip(self.blocks, self.padding, strict=True):
            output = block(states, padding)
            states = output.states
            yield output

    def means(self, samples: np.ndarray, of: tuple[str, ...]) -> np.ndarray:
        """These fields of each block's `Output`, averaged over time, end to end."""
        windows = []
        for window in self.windows(samples):
            parts = (getattr(output, name) for output in self.layers(window) for name in of)
            windows.append(torch.cat([part.mean(dim=0, dtype=torch.float32) for part in parts]))
        return torch.stack(windows).mean(dim=0).cpu().numpy()

    def _log_mel(self, samples: Tensor) -> Tensor:
        hann = torch.hann_window(WINDOW, device=self.device)
        spectrum = torch.stft(samples, WINDOW, HOP, window=hann, return_complex=True).T[:-1]
        levels = ((spectrum.real**2 + spectrum.imag**2) @ self.filters).clamp(min=1e-10).log10()
        return (levels.maximum(levels.max() - 8) + 4) / 4

    def _block(self, name: str, heads: int) -> Block:
        attention = f"{name}.self_attn"
        weight = torch.cat([self._read(f"{attention}.{part}_proj.weight") for part in "qkv"])
        query, value = (self._read(f"{attention}.{part}_proj.bias") for part in "qv")
        bias = torch.cat([query, torch.zeros_like(query), value])
        return Block(
            heads,
            self._norm(f"{attention}_layer_norm"),
            dense(weight.to(self.dtype), bias.to(self.dtype)),
            self._linear(f"{attention}.out_proj"),
            self._norm(f"{name}.final_layer_norm"),
            self._linear(f"{name}.fc1"),
            self._linear(f"{name}.fc2"),
        )

    def _linear(self, name: str) -> Layer:
        weight, bias = self._pair(name)
        return dense(weight.flatten(1).to(self.dtype), bias.to(self.dtype, copy=True))

    def _norm(self, name: str) -> Layer:
        weight, bias = (values.clone() for values in self._pair(name))
        return lambda states: functional.layer_norm(states, weight.shape, weight, bias)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._read(f"{name}.weight"), self._read(f"{name}.bias")


def mel_filters(count: int) -> Tensor:
    """Slaney's triangles, (frequencies, count). Importing librosa's would double start-up time."""
    step = math.log(6.4) / 27
    mels = np.linspace(0, 15 + math.log(RATE / 2 / 1000) / step, count + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = [np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(count)]
    return torch.tensor(np.transpose(triangles) * 2 / (edges[2:] - edges[:-2]), dtype=torch.float32)
