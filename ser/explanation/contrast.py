"""Whether some clips have larger errors than the others, by more than speakers vary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

FEWEST_UNITS = 3
"""On each side. Two speakers agree by luck too often."""


@dataclass(frozen=True)
class Contrast:
    difference: float
    """The mean error inside less that outside, with each shared stratum counting alike."""

    strata: int
    p_value: float | None
    """None with too few units."""


def contrast(errors: pd.DataFrame, inside: np.ndarray) -> Contrast | None:
    """`errors` is as in a `Ranking`. None if the two sides have no stratum to compare in.

    A speaker may be on one side, as with gender, or on both, as with language. The jackknife
    leaves each out of both sides at once, so it is Welch's test for the one and paired for the other.
    """
    table = errors.assign(inside=inside)
    units = table.groupby(["stratum", "inside"])["unit"].nunique().unstack(fill_value=0)
    fewest = units.reindex(columns=[False, True], fill_value=0).min(axis=1)
    # A class that one speaker has on a side would stand or fall with that speaker.
    testable = bool((fewest >= 2).any())
    shared = fewest.index[fewest >= (2 if testable else 1)]
    if shared.empty:
        return None
    table = table[table["stratum"].isin(shared)]
    cells = table.groupby(["stratum", "inside"])["error"]
    table = table.assign(clips=cells.transform("size"), mean=cells.transform("mean"))
    table["weight"] = np.where(table["inside"], 1, -1) / table["clips"] / len(shared)
    difference = float(table["weight"] @ table["error"])
    if not testable or table.groupby("inside")["unit"].nunique().min() < FEWEST_UNITS:
        return Contrast(difference, len(shared), None)
    p_value = max(_by_unit(table, difference), _by_clip(table, difference))
    return Contrast(difference, len(shared), p_value)


def holm(p_values: list[float]) -> np.ndarray:
    """P-values for a whole family of tests. scipy's control the share of false alarms instead."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    raised = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(raised).clip(max=1)
    return adjusted


def _by_unit(table: pd.DataFrame, difference: float) -> float:
    own = table.groupby(["unit", "stratum", "inside"])["error"].transform("size")
    shift = table["weight"] * (table["error"] - table["mean"]) / (1 - own / table["clips"])
    units = (
        table.assign(shift=shift, weight=table["weight"].abs())
        .groupby("unit")
        .agg(
            shift=("shift", "sum"),
            weight=("weight", "sum"),
            always=("inside", "min"),
            ever=("inside", "max"),
        )
    )
    variances, freedoms = [], []
    for _, kind in units.groupby(["always", "ever"]):
        variances.append((kind["shift"] ** 2).sum() * max(len(kind) - 1, 1) / len(kind))
        # A speaker with most of the clips makes the others count for less.
        freedoms.append(max(kind["weight"].sum() ** 2 / (kind["weight"] ** 2).sum() - 1, 1))
    if (variance := sum(variances)) < 1e-20:
        return 0
    freedom = variance**2 / np.sum(np.square(variances) / freedoms)  # Satterthwaite's
    return float(2 * stdtr(freedom, -abs(difference) / np.sqrt(variance)))


def _by_clip(table: pd.DataFrame, difference: float) -> float:
    """The p-value if clips were independent. It is a floor, as a few speakers can agree by luck."""
    variance = table["weight"] ** 2 @ table.groupby("stratum")["error"].transform("var")
    return float(2 * ndtr(-abs(difference) / np.sqrt(variance))) if variance > 1e-20 else 1
