"""Features of the user's unlabelled audio: SHLA's second set for the exported model."""

import sys
from pathlib import Path

from ser.audio import decoding, losses
from ser.audio.conditioning import Conditioned
from ser.errors import SerError, listed
from ser.extraction import extract_table
from ser.features.registry import listed_group
from ser.files import atomic
from ser.settings import AudioSettings, FeatureSettings
from ser.tables import write_sequences


def extract_unlabelled(
    folder: Path, features: FeatureSettings, settings: AudioSettings, out: Path
) -> None:
    clips, faults = {}, []
    for path in decoding.find(folder):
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
        decoded = tables / "audio.parquet"
        signals = ((key, decoding.whole_clip(clips[key], [])) for key in sorted(clips))
        write_sequences(decoded, signals, {})
        for name in features.groups:
            group = listed_group(name, features)
            extract_table(group, Conditioned(settings), decoded, tables / f"{name}.parquet")
        decoded.unlink()
