"""Batches of clips of similar length, padded to one of a few lengths."""

import math

import numpy as np
import torch
from torch import Tensor

from ser.systems.scbamm.network import Dimensions

LENGTH_JITTER = 0.25
LONG_STEPS = 1024
CPU_BUCKETS, GPU_BUCKETS = 16, 4
"""Padded lengths in each doubling. A new one costs a CPU new kernels, and a GPU a new graph."""


def padded(clips: list[np.ndarray], dims: Dimensions, buckets: int = CPU_BUCKETS) -> list[Tensor]:
    """(clips, steps, inputs), and each clip's steps. Without a mask, its padding counts too."""
    lengths = [math.ceil(len(clip) / dims.frames_per_step) for clip in clips]
    unit = dims.fixed_length or max(4, 2 ** (max(lengths).bit_length() - 1) // buckets)
    steps = math.ceil(max(lengths) / unit) * unit
    batch = np.zeros((len(clips), steps * dims.frames_per_step, clips[0].shape[1]), np.float32)
    for row, clip in zip(batch, clips, strict=True):
        row[: len(clip)] = clip
    counted = [steps] * len(clips) if dims.fixed_length else lengths
    return [torch.from_numpy(batch).view(len(clips), steps, -1), torch.tensor(counted)]


def similar_lengths(lengths: Tensor, dims: Dimensions, size: int) -> list[Tensor]:
    """The rows of shuffled batches. Jitter varies their members between epochs."""
    if dims.fixed_length:
        keys = (lengths / dims.fixed_length).ceil() + torch.rand(len(lengths)) / 2
    else:
        keys = lengths * (1 + LENGTH_JITTER * torch.rand(len(lengths)))
    batches: list[Tensor] = []
    for rows in keys.argsort().tensor_split(math.ceil(len(lengths) / size)):
        # One very long clip must not make a whole batch that long.
        batches += rows.split(max(1, size * LONG_STEPS // int(lengths[rows].max())))
    return [batches[index] for index in torch.randperm(len(batches)).tolist()]
