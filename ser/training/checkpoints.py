"""What each stage fitted on each fold."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.numpy

from ser.models.state import State, nested

ALL = "all"
"""The name of the fit on all clips, which the exported model holds."""


def checkpoint(data: Path, stage: str, fold: str) -> Path:
    return data / "checkpoints" / stage / f"{fold}.safetensors"


def load_checkpoints(data: Path, stages: Sequence[str], fold: str) -> State:
    state: State = {}
    for stage in stages:
        state |= nested(stage, safetensors.numpy.load_file(checkpoint(data, stage, fold)))
    return state


def load_system(data: Path, system: str, fold: str) -> State:
    """All that the system needs to predict."""
    stages = ["finetune", "fusion", "svm"] if system == "fusion" else [system]
    return load_checkpoints(data, stages, fold)
