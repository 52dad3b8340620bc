"""The baseline: a linear SVM on the concatenated groups, and a ridge regression for ratings."""

from pathlib import Path

import numpy as np

from ser.classifiers.scaling import scale
from ser.classifiers.settings import LinearSvmSettings
from ser.core.params import Params
from ser.core.state import Clip, State, as_groups, concatenate, part
from ser.systems import System


class Baseline(System):
    defaults = {"baseline": LinearSvmSettings(c=(10, 100, 1))}  # noqa: RUF012
    stages = ("baseline",)
    place = 1
    predicts_ratings = True

    def train(self, stage: str, data: Path, params: Params) -> None:
        from ser.systems.baseline.training import train_baseline

        train_baseline(data, params.get("baseline", LinearSvmSettings), params.seed)

    def probabilities(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.baseline import model

        return model.probabilities(part(state, "baseline"), as_groups(clip))[0]

    def ratings(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.baseline import model

        return model.rated(part(state, "baseline"), as_groups(clip))[0]

    def embedding(self, state: State, clip: Clip) -> np.ndarray:
        scaler = part(state, "baseline.scaler") or part(state, "baseline.rating_head")
        return scale(scaler, concatenate(clip))


SYSTEM = Baseline()
