"""Fitting one SCBAMM to clips' frames, and scoring clips with it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ser.classifiers.calibration import UNSEEN_CLASS
from ser.classifiers.scaling import fit_scaler, scale
from ser.compute.device import pick_device
from ser.core.state import State, nested, part
from ser.nn.training import Batch, Trained, class_loss, restore, train, weights_of
from ser.splits.targets import Targets
from ser.systems.scbamm.augmentation import cropped, disturbed
from ser.systems.scbamm.batching import CPU_BUCKETS, GPU_BUCKETS, padded, similar_lengths
from ser.systems.scbamm.network import Dimensions, Network
from ser.systems.scbamm.settings import ScbammProfile

PADDED_MS = 10_240
"""The paper's 1,024 frames. Without a mask, the padding is part of the input."""

STORED_NAMES = {"dense1.": "first.", "dense2.": "second.", "bilstm.": "", "attention.": "query."}
"""What checkpoints and bundles call the layers."""


def fit(
    copies: Sequence[Sequence[np.ndarray]],
    frame_ms: int,
    targets: Targets,
    variant: str,
    profile: ScbammProfile,
    dropout: float,
    seed: int,
) -> Trained:
    """`copies` holds the training clips, and then the same clips in each other voice."""
    torch.manual_seed(seed)
    clips = copies[0]
    frames = max(1, round(profile.step_ms / frame_ms))
    dims = Dimensions(
        inputs=clips[0].shape[1] * frames,
        width=profile.width,
        lstm_units=profile.lstm_units,
        classes=len(targets.classes),
        frames_per_step=frames,
        skip=variant != "cbam",
        fixed_length=0 if variant == "scbamm" else math.ceil(PADDED_MS / frame_ms / frames),
    )
    network, criterion = Network(dims, dropout), class_loss(targets, profile.label_smoothing)
    scaler = fit_scaler(*clips) if profile.normalization == "fold" else {}
    scalers = [scaler or fit_scaler(clip) for clip in clips]
    longest = max(len(clip) for copy in copies for clip in copy)
    crop = math.ceil(profile.crop_ms / frame_ms) or longest
    lengths = torch.tensor([math.ceil(min(crop, len(clip)) / frames) for clip in clips])
    buckets = GPU_BUCKETS if pick_device().type == "cuda" else CPU_BUCKETS
    random = np.random.default_rng(seed)

    def draw(row: int) -> np.ndarray:
        clip = copies[int(random.integers(len(copies)))][row]
        return scale(scalers[row], cropped(clip, crop, random))

    def batches() -> Iterator[Batch]:
        for rows in similar_lengths(lengths, dims, profile.batch_size):
            yield rows, *padded([*map(draw, rows.tolist())], dims, buckets)

    def loss(rows: torch.Tensor, steps: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        given = steps.view(len(steps), -1, clips[0].shape[1])
        changed = disturbed(given, profile)
        if dims.fixed_length:  # With no mask the padding is heard, and must be as in prediction.
            changed = changed * given.any(dim=2, keepdim=True)
        return criterion(network(changed.view(steps.shape), lengths)[0], rows)

    curve = train(network, loss, batches, profile, decay=profile.decay)
    weights = {_stored(name): value for name, value in weights_of(network).items()}
    state = {"shape": np.array(dims), "seen": np.isin(range(dims.classes), targets.labels)}
    return state | nested("scaler", scaler) | nested("network", weights), curve


@torch.no_grad()
def scores(state: State, clips: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Class scores, and each clip's attention over its own steps."""
    network, rows, attention = _restored(state), [], []
    for clip in clips:
        row, weights = network(*_alone(state, clip, network.dims))
        rows.append(row[0].cpu().numpy())
        steps = math.ceil(len(clip) / network.dims.frames_per_step)
        attention.append(weights[0, :steps].cpu().numpy())
    table = np.reshape(rows, (-1, network.dims.classes))
    return np.where(state["seen"], table, UNSEEN_CLASS), attention


@torch.no_grad()
def embedding(state: State, clip: np.ndarray) -> np.ndarray:
    network = _restored(state)
    return network.encode(*_alone(state, clip, network.dims))[0][0].cpu().numpy()


def _restored(state: State) -> Network:
    with torch.device("meta"):  # Real starting weights would use up the caller's random numbers.
        network = Network(Dimensions(*state["shape"].tolist()))
    restore(network, {name: state[f"network.{_stored(name)}"] for name in network.state_dict()})
    return network


def _alone(state: State, clip: np.ndarray, dims: Dimensions) -> list[torch.Tensor]:
    """A batch of one clip."""
    batch = padded([scale(part(state, "scaler") or fit_scaler(clip), clip)], dims)
    return [tensor.to(pick_device()) for tensor in batch]


def _stored(name: str) -> str:
    layer, dot, rest = name.partition(".")
    return STORED_NAMES.get(layer + dot, layer + dot) + rest
