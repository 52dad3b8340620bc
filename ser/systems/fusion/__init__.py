"""Heterogeneous feature fusion (Jiang et al., 2019): autoencoders, a fusion network, an SVM."""

from pathlib import Path

import numpy as np

from ser.core.params import Params
from ser.core.state import Clip, State, as_groups
from ser.errors import SerError, suggestion
from ser.systems import System
from ser.systems.fusion.settings import DEFAULTS, BranchSettings


class Fusion(System):
    defaults = DEFAULTS
    stages = ("pretrain", "finetune", "fusion", "svm")
    place = 2

    def train(self, stage: str, data: Path, params: Params) -> None:
        from ser.systems.fusion.training import STAGES

        STAGES[stage](data, params)

    def probabilities(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.fusion import model

        return model.probabilities(state, model.Clips.all_of(as_groups(clip)))[0]

    def embedding(self, state: State, clip: Clip) -> np.ndarray:
        from ser.systems.fusion import model

        return model.representation(state, model.Clips.all_of(as_groups(clip)))[0]

    def predicting_stages(self) -> tuple[str, ...]:
        return self.stages[1:]  # Fine-tuning replaces the pretrained weights.

    def check(self, params: Params) -> None:
        groups = [name for name in params.raw("features") if name != "groups"]
        for name in params.get("branches", BranchSettings).hidden:
            if name not in groups:
                raise SerError(f"branches.hidden.{name} is no group. {suggestion(name, groups)}")


SYSTEM = Fusion()
