"""What a model was trained on, so that nobody scores it on that by accident."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ser.audio.sketches import Sketches, recognised
from ser.features.probe import probe_as_text, probe_from_text

OWN_RECORDINGS = "own recordings"
"""The title of every custom corpus."""


@dataclass(frozen=True)
class Provenance:
    corpora: list[str]
    licences: list[str]
    clips: Sketches
    """A sketch of each training clip."""

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> "Provenance":
        clips = Sketches(**probe_from_text(record["clips"]))
        return cls(record["corpora"], record["licences"], clips)

    def as_record(self) -> dict[str, Any]:
        return vars(self) | {"clips": probe_as_text(self.clips._asdict())}

    def __add__(self, other: "Provenance") -> "Provenance":
        return Provenance(
            list(dict.fromkeys(self.corpora + other.corpora)),
            list(dict.fromkeys(self.licences + other.licences)),
            Sketches(*map(np.vstack, zip(self.clips, other.clips, strict=True))),
        )

    def shared_corpora(self, titles: Sequence[str]) -> list[str]:
        """All users' recordings have one title, so only their audio can tell."""
        return [title for title in titles if title in self.corpora and title != OWN_RECORDINGS]

    def trained_on(self, signals: Iterable[np.ndarray]) -> Iterator[bool]:
        return recognised(self.clips, signals)
