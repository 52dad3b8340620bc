"""Adapting a model to many recordings: to each voice of a conversation, and to the rest as one."""

from collections.abc import Sequence

import numpy as np

from ser.classifiers.familiarity import tempered
from ser.core.cache import Arrays
from ser.core.state import State
from ser.evaluation.marks import ADAPTED
from ser.prediction.recording import Recording
from ser.prediction.results import party_name
from ser.systems import Adaptation

BY_PARTY = "each speaker or channel is adapted apart"


def adapted(
    recordings: Sequence[Recording], adaptation: Adaptation, state: State, possible: np.ndarray
) -> list[list[str]]:
    """Replace the probabilities in outputs that hold `scores`. Gives each recording's marks."""
    fewest = adaptation.fewest_clips(state)
    too_few = f"not adapted, which takes {fewest} clips or more"

    def together(outputs: list[Arrays]) -> bool:
        """Whether they are enough."""
        if outputs:
            scores = np.array([each.pop("scores") for each in outputs])
            rows = adaptation.probabilities(state, scores, possible)
            for each, row in zip(outputs, rows, strict=True):
                each["probabilities"] = tempered(row, each["softening"])
        return len(outputs) >= fewest

    def apart(recording: Recording) -> list[str]:
        # A diariser numbers its speakers anew in each file, so no name carries over.
        is_enough = {
            party_name(*party): together(outputs)
            for party, turns in recording.by_party()
            if (outputs := [recording.outputs[at] for turn in turns for at in turn.places])
        }
        if not any(is_enough.values()):
            return [f"{too_few} of a speaker or channel"]
        lacking = [f"{name} is {too_few}" for name, enough in is_enough.items() if not enough]
        return [ADAPTED, BY_PARTY, *lacking]

    is_conversation = [not each.error and any(each.by_party()) for each in recordings]
    pairs = list(zip(recordings, is_conversation, strict=True))
    rest = [outputs for each, has_parties in pairs if not has_parties for outputs in each.outputs]
    shared = [ADAPTED if together(rest) else too_few]
    return [apart(each) if has_parties else shared for each, has_parties in pairs]
