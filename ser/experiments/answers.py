"""A model's predictions for labelled clips, as the table that `Scores` takes."""

import numpy as np
import pandas as pd

from ser.metadata.manifest import predicted_columns, ratings_of
from ser.prediction.results import NO_SPEECH, Prediction, Vocabulary


def predictions_table(
    clips: pd.DataFrame, found: list[Prediction], vocabulary: Vocabulary
) -> pd.DataFrame:
    """A clip with no speech is a miss among the classes, and counts in no rating's score."""
    clips = clips.reset_index(drop=True)
    table = clips[["id", "speaker", "label"]].assign(
        fold=1,
        predicted=[each.label or "" for each in found],
        unfamiliar=[each.unfamiliar for each in found],
    )
    for name, true in ratings_of(clips).filter(vocabulary.ratings).items():
        table[name] = true.where(table["predicted"] != NO_SPEECH)
        table[predicted_columns(name)] = [
            (each.ratings[name], *each.rating_intervals[name]) if each.ratings else (np.nan,) * 3
            for each in found
        ]
    names = [*vocabulary.classes, NO_SPEECH]
    chances = pd.DataFrame([each.probabilities for each in found], columns=names)
    return table.join(chances.astype(float).fillna(0).add_prefix("p_"))
