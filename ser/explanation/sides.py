"""Dividing clips so that what is found on one side can be checked on the other."""

import numpy as np
import pandas as pd

from ser.splits.parts import TRAIN, in_part


def sessions_of(clips: pd.DataFrame) -> np.ndarray:
    """A number for each clip's speaker, shared by those who were recorded together."""
    return pd.factorize(clips["session"])[0]


def recordings_of(clips: pd.DataFrame) -> np.ndarray:
    return pd.factorize(clips["recording" if "recording" in clips else "audio_hash"])[0]


def held_out_sides(clips: pd.DataFrame, count: int) -> list[np.ndarray]:
    """Up to `count` folds' held-out clips: whole speakers or, with one speaker, whole recordings.

    A given split that keeps its speakers apart is the only fold. Its dev and test are held out.
    """
    sessions = sessions_of(clips)
    if "split" in clips:
        held = ~in_part(clips, TRAIN)
        if 0 < held.sum() < len(held) and not np.isin(sessions[held], sessions[~held]).any():
            return [held]
    units = sessions if sessions.any() else recordings_of(clips)
    return [units % count == fold for fold in np.unique(units % count)] if units.any() else []
