"""Features of the user's unlabelled audio: SHLA's second set for the exported model."""

import sys
from pathlib import Path

from ser.audio import decoding, formats, losses
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.core import layout
from ser.core.files import atomic
from ser.core.tables import write_sequences
from ser.errors import SerError, listed
from ser.extraction.extract import extract_table
from ser.features.base import FeatureGroup
from ser.features.registry import name_of


def extract_unlabelled(
    folder: Path, groups: list[FeatureGroup], settings: AudioSettings, out: Path
) -> None:
    clips, faults = {}, []
    for path in formats.find(folder):
        lost: list[losses.Loss] = []
        try:
            signal = decoding.whole_clip(path, lost)
            decoding.check_clip(signal, str(path))
            clips[decoding.digest(signal)] = path
        except SerError as error:
            faults.append(str(error))
        else:
            for note in losses.sentences(str(path), lost):
                print(f"Note: {note}", file=sys.stderr)
    if faults or not clips:
        cause = f"these files cannot be used:{listed(faults)}" if faults else "it holds no audio."
        raise SerError(f"pretrain.unlabelled is {folder}, but {cause}")
    with atomic(out) as tables:
        decoded = tables / layout.AUDIO
        signals = ((key, decoding.whole_clip(clips[key], [])) for key in sorted(clips))
        write_sequences(decoded, signals, {})
        for group in groups:
            table = tables / f"{name_of(group)}.parquet"
            extract_table(group, Preprocessed(settings), decoded, table)
        decoded.unlink()
