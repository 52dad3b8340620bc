"""SCBAMM (Zhang et al., 2021): convolution, skip, mask, BiLSTM and attention."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ser.classifiers.calibration import UNSEEN_CLASS
from ser.classifiers.scaling import fit_scaler, scale, scaler_of
from ser.compute.device import pick_device
from ser.core.state import State, nested, part
from ser.nn.training import LEAK, Batch, Dropout, class_loss, restore, train, weights_of
from ser.splits.targets import Targets
from ser.systems.scbamm.settings import ScbammProfile

PADDED_MS = 10_240
"""The paper's 1,024 frames. Without a mask, the padding is part of the input."""

LENGTH_JITTER = 0.25
ROOMY_STEPS = 1024
CPU_LENGTHS, GPU_LENGTHS = 16, 4
"""Padded lengths in each doubling. A new one costs a CPU new kernels, and a GPU a new graph."""


@dataclass(frozen=True)
class Shape:
    inputs: int
    width: int
    lstm_units: int
    classes: int
    pool: int
    """Frames that stand side by side in each step."""
    skip: int
    fixed_length: int
    """Steps to pad to where there is no mask; 0 where there is one."""

    def padded(self, steps: int, lengths_in_a_doubling: int = CPU_LENGTHS) -> int:
        unit = self.fixed_length or max(4, 2 ** (steps.bit_length() - 1) // lengths_in_a_doubling)
        return math.ceil(steps / unit) * unit


class Scbamm(nn.Module):
    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        self.first = nn.Linear(shape.inputs, shape.width)
        self.second = nn.Linear(shape.width, shape.width)
        self.convolution = nn.Conv1d(shape.width, shape.width, kernel_size=3, padding=1)
        joined = shape.width * (2 if shape.skip else 1)
        # Two one-way LSTMs mask exactly, and are far quicker than packed sequences.
        self.forwards = nn.LSTM(joined, shape.lstm_units)
        self.backwards = nn.LSTM(joined, shape.lstm_units)
        self.query = nn.Linear(2 * shape.lstm_units, 1, bias=False)
        self.output = nn.Linear(2 * shape.lstm_units, shape.classes)
        self.dropout = Dropout(dropout)

    def forward(self, steps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Class scores and attention weights, from (clips, steps, inputs)."""
        if self.shape.fixed_length:
            lengths = torch.full_like(lengths, steps.shape[1])
        # Time comes first from here on. In that order no layer has to rearrange its input.
        times = torch.arange(steps.shape[1], device=steps.device)[:, None]
        valid = (times < lengths)[..., None]

        first = self._activate(self.first(steps.transpose(0, 1).contiguous()))
        second = self._activate(self.second(first)) * valid.to(first.dtype)
        joined = self._activate(self._convolve(second))
        if self.shape.skip:
            joined = torch.cat([joined, first], dim=2)

        ahead = _recur(self.forwards, joined)
        mirror = _mirror(times, lengths)
        behind = _recur(self.backwards, _Mirrored.apply(joined, mirror))
        states = self.dropout(torch.cat([ahead, _Mirrored.apply(behind, mirror)], dim=2))

        attention = self.query(states).float().masked_fill(~valid, -math.inf).softmax(dim=0)
        return self.output((attention.to(states.dtype) * states).sum(dim=0)), attention[..., 0].T

    def _activate(self, values: Tensor) -> Tensor:
        return self.dropout(functional.leaky_relu(values, LEAK))

    def _convolve(self, values: Tensor) -> Tensor:
        """Along time, taking the batch for one picture of (steps, clips) with channels last."""
        weight, picture = self.convolution.weight[..., None], values[None].permute(0, 3, 1, 2)
        convolved = functional.conv2d(picture, weight, self.convolution.bias, padding=(1, 0))
        return convolved.permute(0, 2, 3, 1).squeeze(0)


def _recur(lstm: nn.LSTM, values: Tensor) -> Tensor:
    # Mixed precision would give cuDNN float16, in which these small gradients vanish.
    with torch.autocast("cuda", enabled=False):
        return lstm(values.float() if values.is_cuda else values)[0]


def _mirror(times: Tensor, lengths: Tensor) -> Tensor:
    """The order of rows that reverses each clip's valid steps, leaving its padding at the end."""
    steps = (lengths - 1 - times) % len(times)
    return (steps * len(lengths) + torch.arange(len(lengths), device=times.device)).flatten()


class _Mirrored(torch.autograd.Function):
    """A mirror is its own inverse, so the gradient needs none of torch's slow scattering."""

    @staticmethod
    def forward(context: Any, values: Tensor, mirror: Tensor) -> Tensor:
        context.mirror = mirror
        return values.flatten(0, 1).index_select(0, mirror).view(values.shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Mirrored.forward(context, gradient, context.mirror), None


def fit(
    clips: Sequence[np.ndarray],
    frame_ms: int,
    targets: Targets,
    variant: str,
    profile: ScbammProfile,
    dropout: float,
    seed: int,
) -> tuple[State, np.ndarray]:
    """The model, and its loss in each epoch."""
    torch.manual_seed(seed)
    pool = max(1, round(profile.step_ms / frame_ms))
    shape = Shape(
        inputs=clips[0].shape[1] * pool,
        width=profile.width,
        lstm_units=profile.lstm_units,
        classes=len(targets.classes),
        pool=pool,
        skip=variant != "cbam",
        fixed_length=0 if variant == "scbamm" else math.ceil(PADDED_MS / frame_ms / pool),
    )
    scaler = _fit_frame_scaler(clips) if profile.normalization == "fold" else {}
    network = Scbamm(shape, dropout)
    criterion = class_loss(targets, profile.label_smoothing)
    lengths = torch.tensor([math.ceil(len(clip) / pool) for clip in clips])
    scalers = [scaler or fit_scaler(clip) for clip in clips]
    variety = GPU_LENGTHS if pick_device().type == "cuda" else CPU_LENGTHS

    def batches() -> Iterator[Batch]:
        for rows in _similar_lengths(lengths, shape, profile.batch_size):
            scaled = [scale(scalers[row], clips[row]) for row in rows.tolist()]
            yield *_batch(scaled, shape, variety), rows

    def loss(steps: Tensor, lengths: Tensor, rows: Tensor) -> Tensor:
        return criterion(network(steps, lengths)[0], rows)

    curve = train(network, loss, batches, profile, decay=profile.decay)
    seen = np.bincount(targets.labels, minlength=shape.classes) > 0
    state = {"shape": np.array(astuple(shape)), "seen": seen}
    return state | nested("scaler", scaler) | nested("network", weights_of(network)), curve


@torch.no_grad()
def scores(state: State, clips: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Class scores, and each clip's attention over its own steps."""
    shape, scaler = Shape(*state["shape"].tolist()), part(state, "scaler")
    with torch.device("meta"):  # Real starting weights would use up the caller's random numbers.
        blank = Scbamm(shape)
    network = restore(blank, part(state, "network"))
    device, rows, attention = pick_device(), [], []
    for clip in clips:
        batch = _batch([scale(scaler or fit_scaler(clip), clip)], shape, CPU_LENGTHS)
        row, weights = network(*(tensor.to(device) for tensor in batch))
        rows.append(row[0].cpu().numpy())
        attention.append(weights[0, : math.ceil(len(clip) / shape.pool)].cpu().numpy())
    return np.where(state["seen"], np.reshape(rows, (-1, shape.classes)), UNSEEN_CLASS), attention


def _fit_frame_scaler(clips: Sequence[np.ndarray]) -> State:
    count = sum(len(clip) for clip in clips)
    mean = np.asarray(sum(clip.sum(axis=0, dtype=np.float64) for clip in clips)) / count
    squares = sum(((clip - mean) ** 2).sum(axis=0) for clip in clips)
    return scaler_of(mean, np.sqrt(squares / count))


def _batch(clips: list[np.ndarray], shape: Shape, variety: int) -> tuple[Tensor, Tensor]:
    lengths = [math.ceil(len(clip) / shape.pool) for clip in clips]
    steps = shape.padded(max(lengths), variety)
    padded = np.zeros((len(clips), steps * shape.pool, clips[0].shape[1]), np.float32)
    for row, clip in zip(padded, clips, strict=True):
        row[: len(clip)] = clip
    return torch.from_numpy(padded).view(len(clips), steps, shape.inputs), torch.tensor(lengths)


def _similar_lengths(lengths: Tensor, shape: Shape, size: int) -> list[Tensor]:
    """Shuffled batches that need little padding. Jitter varies their members between epochs."""
    if shape.fixed_length:
        keys = (lengths / shape.fixed_length).ceil() + torch.rand(len(lengths)) / 2
    else:
        keys = lengths * (1 + LENGTH_JITTER * torch.rand(len(lengths)))
    batches = keys.argsort().tensor_split(math.ceil(len(lengths) / size))
    # One very long clip must not make a whole batch that long.
    parts = [
        p for b in batches for p in b.split(max(1, size * ROOMY_STEPS // int(lengths[b].max())))
    ]
    return [parts[index] for index in torch.randperm(len(parts)).tolist()]
