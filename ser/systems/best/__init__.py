"""`best`: ridge heads on Whisper's inner activations, trained with degraded copies."""

from pathlib import Path

import numpy as np

from ser.core.params import Params
from ser.core.state import Clip, State, as_groups, part
from ser.errors import SerError
from ser.systems import Adaptation, System
from ser.systems.best.settings import DEFAULTS


class Best(System):
    defaults = DEFAULTS
    stages = ("best",)
    place = 4
    predicts_ratings = True

    def train(self, stage: str, data: Path, params: Params) -> None:
        from ser.systems.best.training import train_best

        train_best(data, params.get("best.adapt", bool))

    def probabilities(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.best import model

        return model.probabilities(part(state, "best"), as_groups(clip))[0]

    def ratings(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.best import model

        return model.rated(part(state, "best"), as_groups(clip))[0]

    def with_misfit(self, state: State, clip: Clip) -> tuple[np.ndarray, float]:
        from ser.systems.best import model

        own = part(state, "best")
        scores = model.head_scores(own, as_groups(clip))
        return model.calibrated(own, scores)[0], model.misfit(own, scores)[0]

    def embedding(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.best import model

        return model.weighted(part(state, "best"), as_groups(clip))[0]

    def adaptation(self, state: State) -> Adaptation:
        from ser.systems.best.adaptation import BestAdaptation

        if "best.means" not in state:
            raise SerError("Adaptation is for classes, and this model has only ratings. Omit it.")
        return BestAdaptation()


SYSTEM = Best()
