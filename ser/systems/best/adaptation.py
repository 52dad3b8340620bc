"""Labelling clips together: one speaker's or, with a model for other corpora, one source's."""

import numpy as np

from ser.core.state import Clip, Groups, State, as_groups, part
from ser.systems import Adaptation
from ser.systems.best import model, source_adaptation, speaker_adaptation


class BestAdaptation(Adaptation):
    def is_by_speaker(self, state: State) -> bool:
        return "best.across_corpora" not in state

    def fewest_clips(self, state: State) -> int:
        return 1 if self.is_by_speaker(state) else source_adaptation.FEWEST_CLIPS

    def scores(self, state: State, clip: Clip) -> np.ndarray:
        return evidence(part(state, "best"), as_groups(clip))[0]

    def probabilities(self, state: State, scores: np.ndarray, possible: np.ndarray) -> np.ndarray:
        return adapted(part(state, "best"), scores, possible)


def evidence(state: State, groups: Groups) -> np.ndarray:
    """What adaptation needs of each clip: its head scores and, for a source, its values too."""
    scores = model.head_scores(state, groups)
    if "across_corpora" not in state:
        return scores
    return np.hstack([scores, model.weighted(state, groups)], dtype=np.float32)


def adapted(state: State, evidence: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """Probabilities of all the classes, of which those that are not `possible` get zero."""
    scores, values = np.hsplit(evidence, [state["means"].shape[1]])
    chances = np.zeros((len(scores), len(possible)))
    if "across_corpora" in state:
        chances[:, possible] = source_adaptation.adapted(
            state, scores.astype(float), values, possible
        )
    else:
        chances[:, possible] = speaker_adaptation.adapted(state, scores, possible)
    return chances
