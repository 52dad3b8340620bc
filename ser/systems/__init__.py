"""One folder a system: its settings, model and training, behind the interface below.

A folder's `__init__` defines `SYSTEM`, and imports torch and the like only inside its methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ser.classifiers import familiarity
from ser.core.layout import MANIFEST
from ser.core.params import Params
from ser.core.registry import Registry
from ser.core.settings import Settings
from ser.core.state import Clip, State, as_groups, concatenate, part
from ser.errors import SerError


class System(ABC):
    defaults: Mapping[str, Settings]
    """Its sections of params.yaml."""

    stages: Sequence[str]
    """Its stages in dvc.yaml. The last one writes the held-out predictions."""

    place = 10
    """Lower places come first in a new project's parameters, and so in its tables."""

    predicts_ratings = False
    """If so, it also runs on a corpus with no classes, where its probabilities are empty."""

    @abstractmethod
    def train(self, stage: str, data: Path, params: Params) -> None:
        """Run one of its stages on every fold."""

    @abstractmethod
    def probabilities(self, state: State, clip: Clip) -> np.ndarray:
        """One clip's. `state` holds what the `predicting_stages` fitted, nested by stage."""

    def ratings(self, state: State, clip: Clip) -> np.ndarray:
        """A row for each rating: its value, and the ends of its interval."""
        raise NotImplementedError

    def embedding(self, state: State, clip: Clip) -> np.ndarray:
        """A vector for one clip, in which clips that sound alike to the system lie close."""
        return concatenate(familiarity.pooled(clip))

    def predict(self, state: State, clip: Clip) -> State:
        """One clip's `probabilities`, `unfamiliarity`, the `softening` for that, and `ratings`."""
        known = part(state, f"{self.stages[-1]}.familiarity")
        unfamiliar = familiarity.unfamiliarity(known, as_groups(familiarity.pooled(clip)))[0]
        chances, misfit = self.with_misfit(state, clip)
        softening = familiarity.softening(unfamiliar, misfit)
        chances = familiarity.tempered(chances, softening)
        outputs = {"probabilities": chances, "unfamiliarity": unfamiliar, "softening": softening}
        if part(state, f"{self.stages[-1]}.ratings"):
            outputs["ratings"] = self.ratings(state, clip)
        return outputs

    def with_misfit(self, state: State, clip: Clip) -> tuple[np.ndarray, float]:
        """The `probabilities`, and how far the clip's scores lie from any class's: 1 is usual."""
        return self.probabilities(state, clip), 1.0

    def predicting_stages(self) -> Sequence[str]:
        return self.stages

    def can_learn(self, data: Path) -> bool:
        from ser.core.tables import read_table
        from ser.metadata.manifest import classes_of

        return self.predicts_ratings or bool(classes_of(read_table(data / MANIFEST)[0]))

    def check(self, params: Params) -> None:
        """Refuse parameters that are each valid, but do not go together."""
        return

    def adaptation(self, state: State) -> "Adaptation":
        raise SerError(
            "Adaptation needs a model of `best`. Set export.system to best and run `dvc repro`."
        )


class Adaptation(ABC):
    """Labelling clips together: first each alone, to scores, and then all the scores at once."""

    @abstractmethod
    def is_by_speaker(self, state: State) -> bool:
        """Whether the clips must be one speaker's, or may be any of one source."""

    @abstractmethod
    def fewest_clips(self, state: State) -> int: ...

    @abstractmethod
    def scores(self, state: State, clip: Clip) -> np.ndarray: ...

    @abstractmethod
    def probabilities(self, state: State, scores: np.ndarray, possible: np.ndarray) -> np.ndarray:
        """`possible` flags the classes that can occur."""


SYSTEMS = Registry[System]("system", __name__, "SYSTEM")
