"""The best system's scores in each group of an attribute, and the gaps that are more than noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ser.evaluation.classes import ClassScores
from ser.evaluation.paired import LEVEL
from ser.evaluation.ratings import RatingScores
from ser.explanation.contrast import Contrast, contrast, holm
from ser.explanation.ranking import Ranking, TargetScores
from ser.metadata.manifest import attributes_of

MOST_GROUPS, MOST_NUMBERS, BINS = 12, 6, 4


@dataclass
class Group:
    name: str
    scores: TargetScores
    rows: np.ndarray
    """Its clips among the ranking's `errors`."""

    gap: Contrast | None
    """From the attribute's other groups."""

    p_value: float | None = None
    """It allows for all the gaps that the run tests."""

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value <= LEVEL

    @property
    def is_worse(self) -> bool:
        return self.significant and self.gap is not None and self.gap.difference > 0

    @property
    def speakers(self) -> int:
        return len(set(self.scores.table["speaker"]) - {""})


@dataclass(frozen=True)
class Breakdown:
    attribute: str
    ranking: Ranking
    groups: list[Group]
    unknown: int
    """The clips that have no value."""


def break_down(rankings: list[Ranking], clips: pd.DataFrame) -> list[Breakdown]:
    """One for each attribute and target."""
    attributes = attributes_of(clips).set_axis(clips["id"])
    breakdowns = [
        _breakdown(ranking, name, values.loc[ranking.errors["id"]])
        for name, values in attributes.items()
        for ranking in rankings
    ]
    tests: list[tuple[float, list[Group]]] = []
    for groups in (breakdown.groups for breakdown in breakdowns):
        # Of two groups, each one's gap is the other's, so they are one test.
        for same in [groups] if len(groups) == 2 else [[group] for group in groups]:
            if same[0].gap and same[0].gap.p_value is not None:
                tests.append((same[0].gap.p_value, same))
    for p_value, (_, same) in zip(holm([p for p, _ in tests]), tests, strict=True):
        for group in same:
            group.p_value = float(p_value)
    return breakdowns


def grouped(values: pd.Series) -> pd.Categorical:
    """Each clip's group, if it has a value. Many numbers become ranges; rare values are pooled."""
    known = values[values != ""].reset_index(drop=True)
    numbers = pd.to_numeric(known.str.replace(",", "."), errors="coerce")
    numbers = numbers[np.isfinite(numbers)].sort_values(kind="stable")
    if numbers.nunique() <= MOST_NUMBERS and len(numbers) < len(known):
        numbers = numbers.iloc[:0]  # A few numbers among words are names too.
    written = known[numbers.index]
    names = _ranges(written, numbers) if numbers.nunique() > MOST_NUMBERS else written
    group_of = dict(zip(written, names, strict=True))
    sizes = known.drop(numbers.index).value_counts().sort_index()
    sizes = sizes.sort_values(ascending=False, kind="stable")
    rare = sizes.index[MOST_GROUPS - 1 :] if len(sizes) > MOST_GROUPS else []
    group_of |= {name: name for name in sorted(sizes.index.difference(rare))}
    group_of |= dict.fromkeys(rare, f"{len(rare):,} other values")
    return pd.Categorical(values.map(group_of), list(dict.fromkeys(group_of.values())))


def _ranges(texts: pd.Series, numbers: pd.Series) -> pd.Series:
    """Sorted numbers as ranges that hold about equally many clips."""
    bins = texts.groupby((BINS * (numbers.rank() - 0.5) / len(numbers)).astype(int))
    first, last = bins.transform("first"), bins.transform("last")
    return first.where(first == last, first + " to " + last)


def _breakdown(ranking: Ranking, attribute: object, values: pd.Series) -> Breakdown:
    groups, table, voices = grouped(values), ranking.scores.table, ranking.scores.voices
    known, rating = groups.codes >= 0, ranking.target.rating

    def group(code: int, name: str) -> Group:
        rows = groups.codes == code
        scores: TargetScores = (
            RatingScores(table[rows], rating, voices[rows])
            if rating
            else ClassScores(table[rows], voices[rows])
        )
        return Group(name, scores, rows, contrast(ranking.errors[known], rows[known]))

    own = [group(code, name) for code, name in enumerate(groups.categories)]
    return Breakdown(str(attribute), ranking, own, int(np.sum(~known)))
