"""Changes to training clips that leave their emotions as they are."""

import numpy as np
import torch
from torch import Tensor

from ser.systems.scbamm.settings import ScbammProfile


def cropped(clip: np.ndarray, frames: int, random: np.random.Generator) -> np.ndarray:
    start = random.integers(max(0, len(clip) - frames) + 1)
    return clip[start : start + frames]


def disturbed(frames: Tensor, profile: ScbammProfile) -> Tensor:
    """Z-scored (clips, frames, values), as another speaker or microphone might have given them."""
    each_clip = frames[:, :1]
    if profile.offset:
        frames = frames + profile.offset * torch.randn_like(each_clip)
    if profile.masking:
        frames = frames * (torch.rand_like(each_clip) >= profile.masking)
    return frames
