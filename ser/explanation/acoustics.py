"""The eGeMAPS features behind each class or rating: chosen on some speakers, checked on others."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from ser.core.tables import read_table, rows_by_id
from ser.evaluation.paired import LEVEL
from ser.evaluation.ratings import jackknife_reach
from ser.explanation.egemaps_names import SIGNED_VARIATION, readable_name
from ser.explanation.ranking import Target
from ser.explanation.sides import held_out_sides, recordings_of, sessions_of

CANDIDATES = 5
NEAR_DUPLICATE = 0.7
"""Features that correlate more than this tell one story."""

FEWEST_SPEAKERS, FEWEST_CLIPS = 3, 3
LEAST_CONTRAST = 0.05
"""The share of a target's variance that must lie within speakers, for their offsets to go."""


@dataclass(frozen=True)
class Cue:
    column: str
    effect: float
    """A class's distance from the other clips in standard deviations, or a rating's correlation."""

    @property
    def name(self) -> str:
        return readable_name(self.column)


@dataclass(frozen=True)
class Cues:
    """Those of one class or rating that held, strongest first."""

    title: str
    is_rating: bool
    cues: list[Cue] | None
    """None if a side has too few of its clips."""

    speakers: int = 0
    """How many they were checked on. With none, they were checked on clips."""


def find_cues(
    table: Path, clips: pd.DataFrame, classes: list[str], ratings: list[str]
) -> list[Cues]:
    features = read_table(table)[0]
    features = features.iloc[rows_by_id(features["id"], clips["id"], table)].drop(columns="id")
    features = features.drop(columns=[name for name in features if SIGNED_VARIATION.match(name)])
    features = features.reset_index(drop=True).astype(float)
    found = []
    for target in [*([Target()] if classes else []), *map(Target, ratings)]:
        truth = target.truth(clips).dropna()
        own = clips.loc[truth.index]
        wanted = {target.rating: truth} if target.rating else {c: truth == c for c in classes}
        checking = next(iter(held_out_sides(own, 2)), np.zeros(len(own), bool))
        sides = [_Side(features.loc[own.index[rows]], own[rows]) for rows in (~checking, checking)]
        found += [_cues(title, target, values, *sides) for title, values in wanted.items()]
    return found


class _Side:
    """Some clips' features, with and without each speaker's own offset."""

    def __init__(self, features: pd.DataFrame, clips: pd.DataFrame) -> None:
        self.clips = clips
        # Some features are ratios, which a value near zero sends far out.
        self.plain = features.clip(features.quantile(0.01), features.quantile(0.99), axis=1)
        self.within = self._less_speakers(self.plain)

    def centred(self, truth: pd.Series) -> tuple[np.ndarray, np.ndarray] | None:
        """Standardised features and a centred target, or None if that hardly varies."""
        plain = truth.loc[self.clips.index].astype(float)
        if np.count_nonzero(plain != plain.median()) < FEWEST_CLIPS:
            return None
        features, target = self.within, self._less_speakers(plain)
        if target.var() < LEAST_CONTRAST * plain.var():  # The labels follow the speakers.
            features, target = self.plain - self.plain.mean(), plain - plain.mean()
        return (features / features.std(ddof=0).clip(lower=1e-9)).to_numpy(), target.to_numpy()

    def _less_speakers(self, values: pd.DataFrame | pd.Series) -> pd.DataFrame:
        return values - values.groupby(self.clips["speaker"]).transform("mean")


def _cues(title: str, target: Target, truth: pd.Series, choosing: _Side, checking: _Side) -> Cues:
    chosen_on, checked_on = choosing.centred(truth), checking.centred(truth)
    if not (chosen_on and checked_on):
        return Cues(title, bool(target.rating), None)
    columns, signs = _candidates(*chosen_on)
    features, values = checked_on
    if target.rating:
        values = values / values.std()
    varies = values != 0  # A speaker who never varies in the target has no say.
    features, values, clips = features[varies], values[varies], checking.clips[varies]
    by_speaker = clips["session"].nunique() >= FEWEST_SPEAKERS
    units = sessions_of(clips) if by_speaker else recordings_of(clips)
    effects, least = _effects(features[:, columns], values, units)
    cues = [
        Cue(str(checking.plain.columns[column]), float(effect))
        for column, effect, held in zip(columns, effects, signs * effects > least, strict=True)
        if held
    ]
    cues.sort(key=lambda cue: -abs(cue.effect))
    return Cues(title, bool(target.rating), cues, clips["speaker"].nunique() if by_speaker else 0)


def _candidates(features: np.ndarray, target: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The columns that go most with the target and not with each other, and their directions."""
    strength = target @ features
    left = abs(strength)
    columns: list[int] = []
    noise = ndtri(1 - LEVEL / 2) * np.linalg.norm(target)
    while len(columns) < CANDIDATES and left.max() > noise:
        columns.append(best := int(left.argmax()))
        left[abs(features[:, best] @ features) / len(features) > NEAR_DUPLICATE] = 0
        left[best] = 0
    return columns, np.sign(strength[columns])


def _effects(
    features: np.ndarray, target: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's slope on the target, and the least that would be more than noise."""
    summing = sparse.csr_array((target, (units, np.arange(len(units)))))
    products, squares = summing @ features, summing @ target
    slopes, shares = products.sum(axis=0) / squares.sum(), squares / squares.sum()
    if len(shares) < 2:
        return slopes, np.full(len(slopes), np.inf)
    without_each = (products.sum(axis=0) - products) / (squares.sum() - squares)[:, None]
    # Both tests are one-sided, as the direction was chosen beforehand.
    by_unit = jackknife_reach(without_each - slopes, shares, tail=LEVEL)
    spread = (features - np.outer(target, slopes)).std(axis=0)
    by_clip = ndtri(1 - LEVEL / CANDIDATES) * spread / np.sqrt(squares.sum())
    return slopes, np.maximum(by_unit, by_clip)
