"""Which system is best at the classes and at each rating, and whether its lead is noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ser.evaluation.classes import ClassScores
from ser.evaluation.intervals import Interval
from ser.evaluation.paired import PairedTest, paired_rating_test, paired_test
from ser.evaluation.ratings import RatingScores, independent_units
from ser.evaluation.rounding import fraction, percent
from ser.evaluation.scoring import Scores, SystemScores
from ser.metadata.manifest import ratings_of

TargetScores = ClassScores | RatingScores


@dataclass(frozen=True)
class Target:
    """Something that a run predicts: a rating or, with no name, the classes."""

    rating: str = ""

    @property
    def title(self) -> str:
        return self.rating or "the classes"

    @property
    def metric(self) -> str:
        return "CCC" if self.rating else "UAR"

    def truth(self, clips: pd.DataFrame) -> pd.Series:
        """The manifest's values, with NaN where a clip has none."""
        return ratings_of(clips)[self.rating] if self.rating else clips["label"].replace("", None)

    def of(self, scores: Scores | None) -> TargetScores | None:
        if scores is None:
            return None
        return scores.ratings.get(self.rating) if self.rating else scores.classes

    def show(self, score: float) -> str:
        return fraction(score) if self.rating else f"{percent(score)}%"

    def show_difference(self, difference: float) -> str:
        return fraction(difference) if self.rating else f"{percent(difference)} points"


def score_of(scores: TargetScores) -> float:
    return float(scores.pooled.uar if isinstance(scores, ClassScores) else scores.pooled.ccc)


def interval_of(scores: TargetScores) -> Interval:
    return scores.intervals.uar if isinstance(scores, ClassScores) else scores.intervals["ccc"]


class Ranking:
    """The systems that predict a target, from the best down. With a dev part, that decides."""

    def __init__(self, target: Target, systems: list[SystemScores]) -> None:
        tested = {system: own for system in systems if (own := target.of(system))}
        on_dev = {system: own for system in tested if (own := target.of(system.dev))}
        self.target, self.on_dev = target, bool(on_dev)
        deciding = on_dev or tested
        self.systems = sorted(deciding, key=lambda system: -score_of(deciding[system]))
        self._tested = [tested[system] for system in self.systems]
        self.lead, self.scores = self.systems[0], self._tested[0]
        self.score, self.interval = score_of(self.scores), interval_of(self.scores)

    @property
    def chance(self) -> float:
        """What any guess scores that does not hear the clip."""
        return 0 if self.target.rating else 1 / self.scores.table["label"].nunique()

    @property
    def agreement(self) -> dict | None:
        """The raters' agreement, from the manifest's record."""
        own = self.lead.corpus.get("agreement", {}).get(self.target.rating or "label")
        return own if own and own["score"] is not None else None

    @cached_property
    def lead_test(self) -> PairedTest | None:
        """Of the lead's test score less the runner-up's."""
        if len(self._tested) < 2:
            return None
        lead, second = self._tested[:2]
        if isinstance(lead, RatingScores) and isinstance(second, RatingScores):
            return paired_rating_test(lead.true, second.predicted, lead.predicted, lead.voices)
        answers = (scores.table["predicted"] for scores in (second, lead))
        return paired_test(lead.table["label"], *answers, speakers=lead.voices)  # type: ignore[misc]

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The lead's `error` on each clip. The mean over each `stratum`'s mean is 1 - UAR, or MAE.

        A `unit` is a speaker or, if there is none, the clip.
        """
        own = self.scores
        if isinstance(own, ClassScores):
            stratum, error = own.outcomes.true, 1.0 - own.correct
        else:
            stratum, error = np.zeros(len(own.true), int), abs(own.true - own.predicted)
        table = own.table[["id", "speaker"]].reset_index(drop=True)
        return table.assign(unit=independent_units(own.voices), stratum=stratum, error=error)

    @cached_property
    def blame(self) -> np.ndarray:
        """Each clip's share of what the score lacks: of the misses, or of the squared error."""
        errors = self.errors
        lost = errors["error"] ** 2 / errors.groupby("stratum")["error"].transform("size")
        return np.asarray(lost / (lost.sum() or 1))


def rank_systems(systems: list[SystemScores]) -> list[Ranking]:
    """One for the classes, if there are any, then one for each rating."""
    ratings = dict.fromkeys(name for system in systems for name in system.ratings)
    targets = [Target(name) for name in ("", *ratings)]
    return [Ranking(target, systems) for target in targets if any(map(target.of, systems))]
