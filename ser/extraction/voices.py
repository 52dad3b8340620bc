"""The frames of each clip in other voices, which SCBAMM can also train on."""

from pathlib import Path

from ser.audio.settings import AudioSettings
from ser.augment.voices import SPEEDS, Revoiced
from ser.core import layout
from ser.core.files import atomic
from ser.core.tables import write_sequences
from ser.extraction.extract import extract_all
from ser.features.base import FeatureGroup


def extract_voices(data: Path, group: FeatureGroup, copies: int, audio: AudioSettings) -> None:
    """Write `voices/<n>.parquet`, counting from 1."""
    with atomic(data / layout.VOICES) as folder:
        folder.mkdir()
        if not copies:
            (folder / layout.SWITCHED_OFF).write_bytes(b"This profile trains on no copies.\n")
        for copy, speed in enumerate(SPEEDS[:copies], start=1):
            title = f"frames, voice {copy} of {copies}"
            rows = extract_all(group, Revoiced(audio, speed), data / layout.AUDIO, title)
            write_sequences(folder / f"{copy}.parquet", rows, {"columns": group.columns()})
