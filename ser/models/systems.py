"""Each system's probabilities, from what its stages fitted, nested by stage."""

from typing import Any

import numpy as np

from ser.models import baseline, best, fusion_classifier, scbamm
from ser.models.calibration import softmax
from ser.models.state import State, part


def probabilities(system: str, state: State, clip: dict[str, Any]) -> np.ndarray:
    """One clip's probabilities, from its values in each feature group."""
    groups = {name: values[None] for name, values in clip.items()}
    if system == "fusion":
        return fusion_classifier.probabilities(state, groups)[0]
    own = part(state, system)
    if system == "scbamm":
        return softmax(scbamm.scores(own, list(clip.values()))[0], own["temperature"])[0]
    return (best if system == "best" else baseline).probabilities(own, groups)[0]
