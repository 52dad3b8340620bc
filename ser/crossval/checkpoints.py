"""What each stage fitted on each fold."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.numpy

from ser.core import layout
from ser.core.state import State, nested

ALL = "all"
"""The name of the fit on all clips, which the exported model holds."""


def load_checkpoints(data: Path, stages: Sequence[str], fold: str) -> State:
    state: State = {}
    for stage in stages:
        state |= nested(stage, safetensors.numpy.load_file(data / layout.checkpoint(stage, fold)))
    return state
