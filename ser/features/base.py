"""What every feature group provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ser.settings import Settings

Extractor = Callable[[np.ndarray], np.ndarray]


class FeatureGroup(Settings, ABC):
    """A frozen dataclass whose fields are the group's parameters, `features.<name>`."""

    licence: ClassVar[str] = ""
    """Terms that bind a model trained on this group, for its model card."""

    @abstractmethod
    def columns(self) -> list[str]:
        """The name of each value."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """All that decides the values, bar ser's code: settings, weights' digest, library versions.

        It is quick, names no path, and raises `SerError` if weights or an extra are missing.
        """

    @abstractmethod
    def load(self) -> Extractor:
        """A thread-safe function from 16 kHz mono float32 samples to finite float32 values.

        These have the shape (columns,), or (frames, columns) for SCBAMM's inputs.
        """

    def whole(self) -> "FeatureGroup":
        """The group to extract and cache, where this one is some of another's columns."""
        return self
