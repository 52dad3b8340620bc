"""A bundle's feature groups, run on new audio by the code that made the training features."""

import json
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ser.audio.preprocessing import preprocess
from ser.audio.settings import AudioSettings
from ser.bundle.storage import Bundle, BundledGroup
from ser.features.base import FeatureGroup
from ser.features.loading import loaded
from ser.prediction.segmenting import Piece
from ser.prediction.verification import check_probe, check_weights, restore_group

_verified: set[uuid.UUID] = set()


@dataclass(frozen=True)
class Listener:
    """Small enough to send to a worker, which then loads each extractor once."""

    audio: AudioSettings
    groups: dict[str, FeatureGroup]
    records: dict[FeatureGroup, str]
    bundled: list[BundledGroup]
    folder: Path
    identity: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def of(cls, bundle: Bundle, folder: Path) -> "Listener":
        groups = {bundled.group: restore_group(bundled, folder) for bundled in bundle.features}
        records = {group.whole(): json.dumps(group.record()) for group in groups.values()}
        listener = cls(AudioSettings(**bundle.audio), groups, records, bundle.features, folder)
        listener.verify()
        return listener

    def has_networks(self) -> bool:
        return any(group.weights_field for group in self.records)

    def verify(self) -> None:
        """Once in each process, since a worker has weights and libraries of its own."""
        if self.identity in _verified:
            return
        for bundled in self.bundled:
            group = self.groups[bundled.group]
            check_weights(group, bundled, self.folder)
            extractor = loaded(group.whole(), self.records[group.whole()])
            check_probe(group, extractor, bundled, self.folder)
        _verified.add(self.identity)

    def __call__(self, piece: Piece) -> dict[str, np.ndarray]:
        heard = preprocess(piece.signal, self.audio, piece.kept)
        wholes = {whole: loaded(whole, record)(heard) for whole, record in self.records.items()}
        return {name: wholes[g.whole()][..., g.kept()] for name, g in self.groups.items()}
