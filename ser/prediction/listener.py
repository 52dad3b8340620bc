"""A bundle's feature groups, run on new audio by the code that made the training features."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.audio.conditioning import condition
from ser.bundle import Bundle, BundledGroup
from ser.errors import SerError
from ser.features.base import FeatureGroup
from ser.features.loading import loaded
from ser.features.registry import make_group
from ser.settings import AudioSettings


@dataclass(frozen=True)
class Listener:
    """Small enough to send to a worker, which then loads each extractor once."""

    audio: AudioSettings
    groups: dict[str, FeatureGroup]
    records: dict[FeatureGroup, str]

    @classmethod
    def of(cls, bundle: Bundle, folder: Path) -> "Listener":
        groups = {bundled.group: _restore(bundled, folder) for bundled in bundle.features}
        records = {group.whole(): json.dumps(group.record()) for group in groups.values()}
        return cls(AudioSettings(**bundle.audio), groups, records)

    def has_networks(self) -> bool:
        return any(group.weights_field for group in self.records)

    def check_weights(self) -> None:
        """On another machine, the same name may stand for other weights."""
        for group, record in self.records.items():
            if group.record().get("weights") != json.loads(record).get("weights"):
                name = getattr(group, group.weights_field)
                raise SerError(f"The weights of {name} are not the model's. Fetch them again.")

    def __call__(self, signal: np.ndarray) -> dict[str, np.ndarray]:
        heard = condition(signal, self.audio)
        wholes = {whole: loaded(whole, record)(heard) for whole, record in self.records.items()}
        return {name: wholes[g.whole()][..., g.kept()] for name, g in self.groups.items()}


def _restore(bundled: BundledGroup, folder: Path) -> FeatureGroup:
    options = dict(bundled.options)
    if bundled.carried:
        options[bundled.carried] = str(folder.resolve() / options[bundled.carried])
    group = make_group(bundled.group, options)
    if group.record().get("weights") != bundled.made_with.get("weights"):
        raise SerError(
            f"The weights of {options[group.weights_field]} are not those that {folder} was "
            "trained with. Train the model again, or restore the earlier weights."
        )
    return group
