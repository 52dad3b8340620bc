"""Would more data help? A cheap ridge head, fitted on more and more of the training speakers."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ser.core.concordance import Sums
from ser.core.tables import read_ids, rows_by_id, stream_rows
from ser.evaluation.metrics import Outcomes, Tally
from ser.evaluation.ratings import jackknife_reach
from ser.explanation.ranking import Target
from ser.explanation.sides import held_out_sides, recordings_of, sessions_of
from ser.explanation.simple_model import linear_kernel, ridge_answers

MOST_CLIPS, MOST_COLUMNS, FEWEST_CLIPS = 3000, 4096, 10
FOLDS, DRAWS = 5, 4
SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4)
MOST_UNITS = 50
"""More speakers or recordings than this are left out in as many groups, for the intervals."""

WORTHWHILE = 0.02
"""The least gain in UAR or CCC for which doubling a corpus pays."""


@dataclass(frozen=True)
class Curve:
    target: Target
    unit: Literal["speakers", "clips"]
    sizes: np.ndarray
    scores: np.ndarray
    reaches: np.ndarray
    """Half the width of each score's 95% interval, or NaN with one held-out speaker."""

    half: int
    """The point that is nearest to half of the data."""

    gain_reach: float
    clips: int
    corpus_clips: int

    @property
    def gain(self) -> float:
        """From `half` to the last point."""
        return float(self.scores[-1] - self.scores[self.half])

    @property
    def last_gain(self) -> float:
        return float(self.scores[-1] - self.scores[-2])

    @property
    def answer(self) -> Literal["rising", "slowing", "flat", "unclear", "beyond"]:
        """`beyond` is for a sample so small that its curve ends well before the corpus's would."""
        if self.gain + self.gain_reach < WORTHWHILE or self.gain_reach < self.gain < WORTHWHILE:
            return "flat"
        if 2 * self.clips < self.corpus_clips:
            return "beyond"
        if self.gain > self.gain_reach:
            doublings = np.log2(self.sizes[-1] / self.sizes[-2])
            return "rising" if self.last_gain / doublings >= WORTHWHILE else "slowing"
        return "unclear"


def learning_curves(tables: list[Path], clips: pd.DataFrame, targets: list[Target]) -> list[Curve]:
    """A curve on the features of these tables, for each target that has enough clips."""
    together: dict[tuple[int, ...], list[Target]] = {}
    for target in targets:  # Targets that the same clips have are solved at once.
        together.setdefault(tuple(target.truth(clips).dropna().index), []).append(target)
    curves = []
    for rows, own in together.items():
        # Clips are in order of their hash, so the first are a fair sample and lie close on disk.
        sample = clips.loc[list(rows[:MOST_CLIPS])]
        width = MOST_COLUMNS // len(tables)
        features = np.hstack([_read(table, clips["id"], sample["id"], width) for table in tables])
        curves += _curves(features, sample, own, len(rows))
    return sorted(curves, key=lambda curve: targets.index(curve.target))


def _read(table: Path, ids: pd.Series, wanted: pd.Series, width: int) -> np.ndarray:
    """A row for each wanted clip, with a fixed random choice of at most `width` columns."""
    rows_by_id(read_ids(table), ids, table)
    rows, columns = {}, None
    for clip, values in stream_rows(table, set(wanted)):
        if columns is None:
            columns = np.sort(np.random.default_rng(0).permutation(values.size)[:width])
        rows[clip] = values.ravel()[columns]
    return np.stack([rows[clip] for clip in wanted])


def _curves(
    features: np.ndarray, clips: pd.DataFrame, targets: list[Target], corpus_clips: int
) -> list[Curve]:
    folds, sessions = held_out_sides(clips, FOLDS), sessions_of(clips)
    if not folds or len(clips) < FEWEST_CLIPS:
        return []
    by_speaker = min(len(set(sessions[~held])) for held in folds) > 1
    units = sessions if by_speaker else recordings_of(clips)
    fewest = min(len(set(units[~held])) for held in folds)
    if not (counts := sorted({max(round(share * fewest), 1) for share in SHARES} - {fewest})):
        return []
    truths = [target.truth(clips) for target in targets]
    values = [t.to_numpy(float) if t.dtype.kind == "f" else pd.factorize(t)[0] for t in truths]
    counted = pd.factorize(clips["speaker"])[0] if by_speaker else np.arange(len(clips))
    answers = np.zeros((len(targets), len(counts) + 1, DRAWS, len(clips)))
    sizes, random = np.zeros((len(counts) + 1, DRAWS)), np.random.default_rng(0)
    for held in folds:
        kernel = linear_kernel(features, ~held)
        for point, draws, train in _training_sets(units, held, counts, random):
            found = ridge_answers(kernel, train, held, values)
            answers[:, point, draws][..., held] = found[:, None]
            sizes[point, draws] += len(set(counted[train])) / len(folds)

    tested, points = np.any(folds, axis=0), sizes.mean(axis=1)
    voices = pd.factorize((sessions if sessions.any() else units)[tested])[0] % MOST_UNITS
    half = int(abs(np.log(2 * points[:-1] / points[-1])).argmin())
    curves = []
    for target, truth, own in zip(targets, values, answers[..., tested], strict=True):
        scores = np.apply_along_axis(_scores, -1, own, truth[tested], voices).mean(axis=1)
        curve = Curve(
            target,
            unit="speakers" if by_speaker else "clips",
            sizes=points,
            scores=scores[:, 0],
            reaches=np.array([_reach(point, voices) for point in scores]),
            half=half,
            gain_reach=_reach(scores[-1] - scores[half], voices),
            clips=len(clips),
            corpus_clips=corpus_clips,
        )
        curves.append(curve)
    return curves


def _training_sets(
    units: np.ndarray, held: np.ndarray, counts: list[int], random: np.random.Generator
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """A point of the curve, which of its draws, and the clips to fit on."""
    orders = [random.permutation(np.unique(units[~held])) for _ in range(DRAWS // 2)]
    orders += [order[::-1] for order in orders]  # So that each speaker is in as many halves.
    for point, count in enumerate(counts):
        for draw, order in enumerate(orders):
            yield point, slice(draw, draw + 1), np.isin(units, order[:count]) & ~held
    yield len(counts), slice(None), ~held


def _scores(answers: np.ndarray, truth: np.ndarray, voices: np.ndarray) -> np.ndarray:
    """The score of all the clips and then, if there are several voices, that without each."""
    left_out = np.eye(voices.max() + 1) if voices.any() else np.zeros((0, 1))
    subsets = np.vstack([np.ones(left_out.shape[1]), 1 - left_out])
    if truth.dtype.kind == "f":
        return Sums(subsets @ Sums.by(voices, truth, answers).totals).ccc
    tally = Outcomes(truth, answers.astype(int)).by(voices)[1]
    return Tally(subsets @ tally.hits, subsets @ tally.clips, subsets @ tally.predictions).uar


def _reach(scores: np.ndarray, voices: np.ndarray) -> float:
    """Half the width of the jackknife's interval, from what `_scores` gives."""
    if len(scores) == 1:
        return np.nan
    return float(jackknife_reach(scores[1:] - scores[0], np.bincount(voices) / len(voices)))
