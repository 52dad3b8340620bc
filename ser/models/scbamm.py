"""SCBAMM (Zhang et al., 2021): convolution, skip, mask, BiLSTM and attention."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ser.models.calibration import UNSEEN_CLASS
from ser.models.network import LEAK, Dropout, class_loss, restore, tensor, train, weights_of
from ser.models.state import State, fit_scaler, nested, part, scale, scaler_of
from ser.models.targets import Targets
from ser.settings import ScbammProfile

PADDED_MS = 10_240
"""The paper's 1,024 frames. Without a mask, the padding is part of the input."""

LENGTH_JITTER = 0.25
ROOMY_STEPS = 1024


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

    def padded(self, steps: int) -> int:
        # Even with a mask, few distinct lengths let the CPU reuse its compiled kernels.
        unit = self.fixed_length or 4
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
        self.forwards = nn.LSTM(joined, shape.lstm_units, batch_first=True)
        self.backwards = nn.LSTM(joined, shape.lstm_units, batch_first=True)
        self.query = nn.Linear(2 * shape.lstm_units, 1, bias=False)
        self.output = nn.Linear(2 * shape.lstm_units, shape.classes)
        self.dropout = Dropout(dropout)

    def forward(self, steps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Class scores and attention weights, from (clips, steps, inputs)."""
        if self.shape.fixed_length:
            lengths = torch.full_like(lengths, steps.shape[1])
        valid = (torch.arange(steps.shape[1], device=steps.device) < lengths[:, None])[..., None]

        first = self._activate(self.first(steps))
        second = self._activate(self.second(first)) * valid
        joined = self._activate(self.convolution(second.mT).mT)
        if self.shape.skip:
            joined = torch.cat([joined, first], dim=2)

        ahead, _ = self.forwards(joined)
        behind, _ = self.backwards(_reverse(joined, valid))
        states = self.dropout(torch.cat([ahead, _reverse(behind, valid)], dim=2))

        attention = self.query(states).float().masked_fill(~valid, -math.inf).softmax(dim=1)
        return self.output((attention.mT @ states)[:, 0]), attention[..., 0]

    def _activate(self, values: Tensor) -> Tensor:
        return self.dropout(functional.leaky_relu(values, LEAK))


def _reverse(values: Tensor, valid: Tensor) -> Tensor:
    """Reverse each clip's valid steps, leaving its padding at the end."""
    clips, steps, _ = values.shape
    order = (valid.sum(dim=1) - 1 - torch.arange(steps, device=values.device)) % steps
    rows = order + steps * torch.arange(clips, device=values.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view_as(values)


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

    def loss(rows: Tensor) -> Tensor:
        scores, _ = network(*_batch([clips[row] for row in rows.tolist()], scaler, shape))
        return criterion(scores, rows)

    def batches() -> list[Tensor]:
        return _similar_lengths(lengths, shape, profile.batch_size)

    curve = train(network, loss, batches, profile, decay=profile.decay)
    seen = np.bincount(targets.labels, minlength=shape.classes) > 0
    state = {"shape": np.array(astuple(shape)), "seen": seen}
    return state | nested("scaler", scaler) | nested("network", weights_of(network)), curve


@torch.no_grad()
def scores(state: State, clips: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Class scores, and each clip's attention over its own steps."""
    shape, scaler = Shape(*state["shape"].tolist()), part(state, "scaler")
    network = restore(Scbamm(shape), part(state, "network"))
    rows, attention = [], []
    for clip in clips:
        row, weights = network(*_batch([clip], scaler, shape))
        rows.append(row[0].cpu().numpy())
        attention.append(weights[0, : math.ceil(len(clip) / shape.pool)].cpu().numpy())
    return np.where(state["seen"], np.reshape(rows, (-1, shape.classes)), UNSEEN_CLASS), attention


def _fit_frame_scaler(clips: Sequence[np.ndarray]) -> State:
    count = sum(len(clip) for clip in clips)
    mean = np.asarray(sum(clip.sum(axis=0, dtype=np.float64) for clip in clips)) / count
    squares = sum(((clip - mean) ** 2).sum(axis=0) for clip in clips)
    return scaler_of(mean, np.sqrt(squares / count))


def _batch(clips: list[np.ndarray], scaler: State, shape: Shape) -> tuple[Tensor, Tensor]:
    lengths = [math.ceil(len(clip) / shape.pool) for clip in clips]
    steps = shape.padded(max(lengths))
    padded = np.zeros((len(clips), steps * shape.pool, clips[0].shape[1]), np.float32)
    for row, clip in zip(padded, clips, strict=True):
        row[: len(clip)] = scale(scaler or fit_scaler(clip), clip)
    stacked = tensor(padded).view(len(clips), steps, shape.inputs)
    return stacked, torch.tensor(lengths, device=stacked.device)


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
