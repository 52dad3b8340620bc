"""A 2-D view of one fold's held-out clips, before and after fusion."""

import numpy as np
import pandas as pd

from ser.classifiers.scaling import fit_scaler, scale
from ser.core import layout
from ser.core.state import Groups, concatenate, rows_of
from ser.core.tables import write_table
from ser.crossval.folds import CrossValidation
from ser.systems.fusion import model
from ser.systems.fusion.inputs import Clips

MOST_POINTS = 1500


def write_fusion_view(folds: CrossValidation, groups: Groups) -> None:
    # Each fold has networks of its own, so only one fold's clips share a space.
    fold = folds.with_earlier(max(folds.folds, key=lambda f: len(f.test)), ["finetune", "fusion"])
    rows = fold.test[:MOST_POINTS]
    clips = Clips(groups, rows)
    before, after = concatenate(rows_of(groups, rows)), model.representation(fold.earlier, clips)
    points = np.hstack([_plane(before), _plane(after)])
    table = pd.DataFrame(points, columns=["before_x", "before_y", "after_x", "after_y"])
    table.insert(0, "id", folds.clips["id"].to_numpy()[rows])
    caption = (
        f"The first two principal components of {len(rows)} held-out clips of "
        f"{fold.name.replace('-', ' ')}, the largest."
    )
    write_table(folds.data / layout.FUSION_VIEW, table, {"caption": caption})


def _plane(values: np.ndarray) -> np.ndarray:
    from sklearn.decomposition import PCA

    if min(values.shape) < 3 or (values == values[0]).all():
        return np.zeros((len(values), 2))
    return PCA(2, random_state=0).fit_transform(scale(fit_scaler(values), values)).round(4)
