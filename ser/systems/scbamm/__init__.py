"""SCBAMM (Zhang et al., 2021): convolution, skip, masked BiLSTM and attention, on frames."""

from pathlib import Path

import numpy as np

from ser.core.params import Params
from ser.core.state import Clip, State, part
from ser.nn.settings import ModelSettings
from ser.systems import System
from ser.systems.scbamm.settings import DEFAULTS, ScbammSettings


class Scbamm(System):
    defaults = DEFAULTS
    stages = ("scbamm",)
    place = 3

    def train(self, stage: str, data: Path, params: Params) -> None:
        from ser.systems.scbamm.training import train_scbamm

        dropout = params.get("model", ModelSettings).dropout
        train_scbamm(data, params.get("scbamm", ScbammSettings), dropout, params.seed)

    def probabilities(self, state: State, clip: Clip) -> np.ndarray:
        from ser.classifiers.calibration import softmax
        from ser.systems.scbamm import model

        own = part(state, "scbamm")
        return softmax(model.scores(own, list(clip.values()))[0], own["temperature"])[0]

    def embedding(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.scbamm import model

        return model.embedding(part(state, "scbamm"), *clip.values())


SYSTEM = Scbamm()
