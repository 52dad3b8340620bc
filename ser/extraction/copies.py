"""The features that `best` reads: of each clip, and of degraded copies of it."""

from pathlib import Path

from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.augment.degradation import Degraded
from ser.core import layout
from ser.core.files import atomic
from ser.core.tables import write_sequences
from ser.extraction.extract import describe, extract_all
from ser.features.base import FeatureGroup
from ser.features.registry import name_of


def extract_copies(
    data: Path, groups: list[FeatureGroup], copies: int, audio: AudioSettings, seed: int
) -> None:
    """Write `copies/<group>/<n>.parquet`, of which 0 is clean. A row is a clip in each."""
    preparations = [Preprocessed(audio), *(Degraded(audio, seed, copy) for copy in range(copies))]
    with atomic(data / layout.COPIES) as folder:
        for group in groups:
            name = name_of(group)
            for copy, prepare in enumerate(preparations):
                title = f"{name}, copy {copy} of {copies}" if copy else name
                rows = extract_all(group, prepare, data / layout.AUDIO, title)
                write_sequences(folder / name / f"{copy}.parquet", rows, describe(group, prepare))
