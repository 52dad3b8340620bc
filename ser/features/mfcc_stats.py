"""SCBAMM's input for CASIA: the running mean, variance and maximum of 20 MFCC."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.features import frames
from ser.features.base import Extractor, FeatureGroup

CEPSTRA = 20
STATISTICS: dict[str, Any] = {"mean": np.mean, "variance": np.var, "maximum": np.max}


@dataclass(frozen=True)
class Group(FeatureGroup):
    window: int = field(default=9, metadata={"ge": 2, "le": 100})
    """Frames in each sliding window."""

    frame_ms = 10

    def columns(self) -> list[str]:
        return [f"mfcc_{index}_{name}" for name in STATISTICS for index in range(CEPSTRA)]

    def record(self) -> dict[str, Any]:
        return {"window": self.window, **frames.Group().record()}

    def load(self) -> Extractor:
        return self._statistics

    def _statistics(self, samples: np.ndarray) -> np.ndarray:
        edges = (self.window // 2, (self.window - 1) // 2)
        cepstra = np.pad(frames.by_block(_cepstra, samples), (edges, (0, 0)), mode="edge")
        windows = sliding_window_view(cepstra, self.window, axis=0)
        return np.hstack([statistic(windows, axis=2) for statistic in STATISTICS.values()])


def _cepstra(spans: np.ndarray) -> np.ndarray:
    return frames.mfcc(frames.magnitudes(spans) ** 2, CEPSTRA)
