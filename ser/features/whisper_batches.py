"""Windows of audio side by side, with masks that keep each apart from its filler and the others.

ONNX export traces `batch_of`, where a length that depends on the clip is read from `shape` or
`size`, not with `len`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

WINDOW, HOP = 400, 160
PADDING_STRIDE = 7
ROW_STEP, KEY_STEP = 8, 32
"""A CPU compiles a kernel for each shape, so rows and keys are filled up to multiples of these."""
MOST_FILLER = 1500
"""Rows of filler that cost a GPU as much as starting another batch."""
SILENCE = np.zeros(WINDOW, np.float32)


class Batch(NamedTuple):
    """Each window has a row for each 20 ms, and then filler: at least one row of it."""

    samples: Tensor
    """The windows end to end."""

    spans: Tensor
    """Where each starts in `samples`, and how much later its last sample comes."""

    frames: Tensor
    """(windows, 2 * rows): 1 for each 10 ms of audio, and 0 for filler."""

    bias: Tensor
    """(windows, 1, 1, keys): what attention adds to the scores of the rows, then the padding."""

    first_key: int
    """The first of the padding's keys that any window attends to."""


def length_of(samples: Any) -> Any:
    """The rows of a window of so many samples."""
    return (np.maximum(samples, WINDOW) // HOP + 1) // 2


def by_length(sizes: Sequence[int], most_rows: int) -> list[list[int]]:
    """The places of these windows, in batches of similar length that fit in `most_rows`."""
    rows = _filled(length_of(np.array(sizes)) + 1, ROW_STEP).tolist()
    batches: list[list[int]] = []
    longest = filler = 0
    for place in sorted(range(len(rows)), key=rows.__getitem__, reverse=True):
        filler += longest - rows[place]
        if not batches or filler > MOST_FILLER or (len(batches[-1]) + 1) * longest > most_rows:
            batches.append([])
            longest, filler = rows[place], 0
        batches[-1].append(place)
    return batches


def batch_of(windows: Sequence[np.ndarray], padding_keys: int, device: torch.device) -> Batch:
    samples = np.concatenate([part for window in windows for part in (window, SILENCE)])
    sizes = np.stack([window.size for window in windows])
    starts = (sizes + WINDOW).cumsum() - sizes - WINDOW
    sizes = np.maximum(sizes, WINDOW)  # A shorter window runs on into its silence.
    lengths = length_of(sizes)[:, None]
    rows = _filled(lengths.max() + 1, ROW_STEP)
    frames = np.arange(2 * rows, like=sizes) < (sizes // HOP)[:, None]

    firsts = np.minimum(lengths // PADDING_STRIDE + 1, padding_keys)
    first = firsts.min()
    end = rows + padding_keys - first
    keys = np.arange(_filled(end, KEY_STEP), like=sizes)
    is_padding = (keys >= rows + firsts - first) & (keys < end)
    bias = np.where(keys < lengths, 0.0, np.where(is_padding, math.log(PADDING_STRIDE), -math.inf))

    def sent(values: np.ndarray, dtype: type = np.float32) -> Tensor:
        tensor = torch.as_tensor(values.astype(dtype, copy=False))
        if device.type == "cuda":  # From pinned memory, the copy does not wait for earlier batches.
            return tensor.pin_memory().to(device, non_blocking=True)
        return tensor if device.type == "cpu" else tensor.to(device)

    spans = sent(np.stack([starts, sizes - 1])[:, :, None], np.int64)
    return Batch(sent(samples), spans, sent(frames), sent(bias[:, None, None]), first)


def _filled(count: Any, step: int) -> Any:
    return count + -count % step
