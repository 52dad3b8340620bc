"""The manifest joined with its folds, as the stages that fit and score read it."""

import numpy as np
import pandas as pd

from ser.core import layout
from ser.core.tables import DataFolder, rows_by_id

TRAIN, DEV, TEST = "train", "dev", "test"


def read_clips(data: DataFolder) -> pd.DataFrame:
    """The manifest with each clip's `fold`, and its `split` if the folds have one.

    Clips are in the order of their audio, so that no name or row order can move a fit.
    """
    manifest, folds = data.read(layout.MANIFEST)[0], data.read(layout.FOLDS)[0]
    clips = manifest.sort_values(["audio_hash", "id"], ignore_index=True)
    rows_by_id(clips["id"], clips["id"].unique(), data.title(layout.MANIFEST))  # No id may repeat.
    rows = rows_by_id(folds["id"], clips["id"], data.title(layout.FOLDS))
    return clips.assign(
        **{name: folds[name].to_numpy()[rows] for name in ("fold", "split") if name in folds}
    )


def in_part(clips: pd.DataFrame, part: str) -> np.ndarray:
    """Which clips are `part`'s. Without a split, every clip that a fold holds out is test's."""
    parts = clips["split"] if "split" in clips else np.where(clips["fold"] < 0, TRAIN, TEST)
    return np.asarray(parts == part)
