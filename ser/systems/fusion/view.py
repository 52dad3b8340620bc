"""A 2-D view of one fold's held-out clips, before and after fusion."""

import numpy as np
import pandas as pd

from ser.classifiers.scaling import fit_scaler, scale
from ser.core import layout
from ser.core.state import Groups, concatenate, part, rows_of
from ser.core.tables import write_table
from ser.crossval.folds import CrossValidation
from ser.systems.fusion import networks

MOST_POINTS = 1500


def write_fusion_view(folds: CrossValidation, groups: Groups) -> None:
    # Each fold has networks of its own, so only one fold's clips share a space.
    fold = folds.with_earlier(max(folds.folds, key=lambda f: len(f.test)), ["finetune", "fusion"])
    rows = fold.test[:MOST_POINTS]
    groups = rows_of(groups, rows)
    after = networks.represent(part(fold.earlier, "finetune"), part(fold.earlier, "fusion"), groups)
    points = np.hstack([_plane(concatenate(groups)), _plane(after)])
    table = pd.DataFrame(points, columns=["before_x", "before_y", "after_x", "after_y"])
    table.insert(0, "id", folds.clips["id"].to_numpy()[rows])
    caption = (
        f"The first two principal components of {len(rows)} held-out clips of "
        f"{fold.name.replace('-', ' ')}, the largest."
    )
    write_table(folds.data / layout.FUSION_VIEW, table, {"caption": caption})


def _plane(values: np.ndarray) -> np.ndarray:
    if min(values.shape) < 3:
        return np.zeros((len(values), 2))
    scaled = scale(fit_scaler(values), values)
    scaled -= scaled.mean(axis=0)
    strengths, directions = np.linalg.eigh(scaled @ scaled.T)
    return (directions * np.sqrt(strengths.clip(0)))[:, :-3:-1].round(4)
