"""What every feature group provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ser.core.settings import Settings

Extractor = Callable[[np.ndarray], np.ndarray]
# About three times what bfloat16 does to a network; and far more than processors differ in float32.
SHORT_FLOATS_TOLERANCE, FLOAT32_TOLERANCE = 0.01, 0.001


@dataclass(frozen=True)
class Batched:
    """An extractor that can also take several clips at once."""

    many: Callable[[Sequence[np.ndarray]], list[np.ndarray]]

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return self.many([samples])[0]


class FeatureGroup(Settings, ABC):
    """A frozen dataclass whose fields are the group's parameters, `features.<name>`."""

    licence: ClassVar[str] = ""
    """Terms that bind a model trained on this group, for its model card."""

    frame_ms: ClassVar[int] = 0
    """The time between frames; 0 for a group that gives one vector a clip."""

    weights_field: ClassVar[str] = ""
    """The field that may name weights on disk, which a bundle must then carry."""

    section: ClassVar[str] = ""
    """The group whose parameters this one shares, if it has none of its own."""

    @abstractmethod
    def columns(self) -> list[str]:
        """The name of each value."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """All that decides the values, beside the group's fields, code and imported libraries.

        It keeps the weights' digest under `weights`, names no path, and raises `SerError` if
        weights or an extra are missing.
        """

    @abstractmethod
    def load(self) -> Extractor:
        """A thread-safe function from 16 kHz mono float32 samples to finite float32 values.

        These have the shape (columns,), or (frames, columns) for SCBAMM's inputs.
        """

    def seconds_at_once(self, record: dict[str, Any]) -> float:
        """How much audio a `Batched` extractor wants, on a worker that has this `record`."""
        return 0

    def weights_digests(self) -> list[str] | None:
        """Digests that change with the weights, if the group has them without loading those."""
        return None

    def source_columns(self) -> list[int]:
        """The columns that best tell one source of recordings from another. Empty for all."""
        return []

    def tolerance(self, made_with: dict[str, Any]) -> float:
        """How far rounding may move a probe's values from those made with another `record`.

        It is a share of each column's size. A network may run in a GPU's shorter floats.
        """
        return SHORT_FLOATS_TOLERANCE if self.weights_field else FLOAT32_TOLERANCE

    def as_trained(self, made_with: dict[str, Any]) -> "FeatureGroup":
        """The group with which to predict, for a model whose features had this `record`."""
        return self

    def pinned(self) -> "FeatureGroup":
        """The same group, with a download named so that it always means today's weights."""
        return self

    def weights_to_pack(self, scratch: Path) -> Path | None:
        """A file or folder for `weights_field` that needs no download. It may fill `scratch`."""
        field = self.field_on_disk()
        return Path(getattr(self, field)).expanduser() if field else None

    def licence_text(self) -> str:
        """What must travel with a copy of the weights."""
        return self.licence

    def cached_revisions(self) -> list["FeatureGroup"]:
        """The same group, with each revision of its download that is already on this machine."""
        return []

    def whole(self) -> "FeatureGroup":
        """The group to extract and cache, where this one is some of another's columns."""
        return self

    @cache  # noqa: B019  (a run has a handful of groups)
    def kept(self) -> slice | np.ndarray:
        """Which of `whole()`'s columns are this group's."""
        if self.whole() is self:
            return slice(None)
        return np.isin(self.whole().columns(), self.columns())

    def field_on_disk(self) -> str | None:
        """`weights_field`, if it names a file or folder rather than a download."""
        value = getattr(self, self.weights_field, None)
        return self.weights_field if value and Path(value).expanduser().exists() else None


class Subgroup(FeatureGroup):
    """The columns of `whole()` whose names start with `prefix`."""

    prefix: ClassVar[str]

    def columns(self) -> list[str]:
        return [name for name in self.whole().columns() if name.startswith(self.prefix)]

    def load(self) -> Extractor:
        extract, kept = self.whole().load(), self.kept()
        return lambda samples: extract(samples)[kept]
