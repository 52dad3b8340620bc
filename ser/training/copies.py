"""The features that `best` reads: of each clip, and of degraded copies of it."""

from pathlib import Path

from ser.audio.conditioning import Conditioned
from ser.augment.degradation import Degraded
from ser.extraction import Preparation, describe, extract_all
from ser.features.registry import listed_group
from ser.files import atomic
from ser.settings import AudioSettings, FeatureSettings
from ser.tables import write_sequences


def extract_copies(
    data: Path,
    groups: tuple[str, ...],
    copies: int,
    features: FeatureSettings,
    audio: AudioSettings,
    seed: int,
) -> None:
    """Write `copies/<group>/<n>.parquet`, of which 0 is clean. A row is a clip in each."""
    preparations: list[Preparation] = [Conditioned(audio)]
    preparations += [Degraded(audio, seed, copy) for copy in range(copies)]
    with atomic(data / "copies") as folder:
        for name in groups:
            group = listed_group(name, features)
            for copy, prepare in enumerate(preparations):
                title = f"{name}, copy {copy} of {copies}" if copy else name
                rows = extract_all(group, prepare, data / "audio.parquet", title)
                write_sequences(folder / name / f"{copy}.parquet", rows, describe(group, prepare))
