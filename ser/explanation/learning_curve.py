"""Would more data help? A cheap ridge head, fitted on more and more of the training speakers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.special import stdtrit

from ser.core.tables import read_ids, rows_by_id, stream_rows
from ser.evaluation.intervals import TAIL
from ser.evaluation.metrics import Outcomes, Tally
from ser.evaluation.ratings import Sums
from ser.explanation.ranking import Target
from ser.explanation.sides import held_out_sides, recordings_of, sessions_of

MOST_CLIPS, MOST_COLUMNS, FEWEST_CLIPS = 3000, 4096, 10
FOLDS, DRAWS = 5, 4
SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4)
PENALTY, MOST_DEVIATIONS = 0.3, 5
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
    def answer(self) -> Literal["rising", "flat", "unclear", "beyond"]:
        """`beyond` is for a sample so small that its curve ends well before the corpus's would."""
        if self.gain + self.gain_reach < WORTHWHILE:
            return "flat"
        if 2 * self.clips < self.corpus_clips:
            return "beyond"
        if self.gain > self.gain_reach:
            return "rising" if self.gain >= WORTHWHILE else "flat"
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
    counts = sorted({max(round(share * fewest), 1) for share in SHARES} - {fewest})
    if not counts:
        return []
    truths = [target.truth(clips) for target in targets]
    truths = [t.to_numpy(float) if t.dtype.kind == "f" else pd.factorize(t)[0] for t in truths]
    counted = pd.factorize(clips["speaker"])[0] if by_speaker else np.arange(len(clips))

    # The last point has all of a fold's training clips, so its draws are all the same.
    answers = np.zeros((len(counts) + 1, DRAWS, len(targets), len(clips)))
    sizes, random = np.zeros(len(counts) + 1), np.random.default_rng(0)
    for held in folds:
        kernel, test, pool = _kernel(features, ~held), np.flatnonzero(held), np.flatnonzero(~held)
        orders = [random.permutation(np.unique(units[pool])) for _ in range(DRAWS // 2)]
        orders += [order[::-1] for order in orders]  # So that each speaker is in as many halves.
        answers[-1][..., test] = _ridge(kernel, pool, test, truths)
        sizes[-1] += len(set(counted[pool])) / len(folds)
        for point, count in enumerate(counts):
            for draw, order in enumerate(orders):
                train = np.flatnonzero(np.isin(units, order[:count]) & ~held)
                answers[point, draw][:, test] = _ridge(kernel, train, test, truths)
                sizes[point] += len(set(counted[train])) / len(folds) / DRAWS

    tested = np.any(folds, axis=0)
    voices = (sessions if sessions.any() else units)[tested]
    voices = pd.factorize(voices)[0] % MOST_UNITS
    half = int(abs(np.log(2 * sizes[:-1] / sizes[-1])).argmin())
    curves = []
    for place, (target, truth) in enumerate(zip(targets, truths, strict=True)):
        own = answers[:, :, place][..., tested]
        scores = np.mean(
            [[_scores(truth[tested], each, voices) for each in d] for d in own], axis=1
        )
        curves.append(
            Curve(
                target,
                "speakers" if by_speaker else "clips",
                sizes,
                scores[:, 0],
                np.array([_reach(point, voices) for point in scores]),
                half,
                _reach(scores[-1] - scores[half], voices),
                len(clips),
                corpus_clips,
            )
        )
    return curves


def _kernel(features: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Of features that are standardised on the training clips. Its diagonal there averages 1."""
    own = features[train]
    scaled = features - own.mean(axis=0)
    scaled /= own.std(axis=0) + np.float32(1e-6)
    scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=scaled)
    kernel = scaled @ scaled.T
    return kernel / max(kernel.diagonal()[train].mean(), np.float32(1e-6)) + 1  # The 1 is the bias.


def _ridge(
    kernel: np.ndarray, train: np.ndarray, test: np.ndarray, truths: list[np.ndarray]
) -> np.ndarray:
    """Each target's answers for the test clips: a rating, or the number of a class."""
    system = kernel[np.ix_(train, train)]
    system[np.diag_indices(len(train))] += PENALTY
    factor, across = cho_factor(system, check_finite=False), kernel[np.ix_(test, train)]

    def predict(wanted: np.ndarray) -> np.ndarray:
        mean = wanted.mean(axis=0)
        return across @ cho_solve(factor, (wanted - mean).astype(np.float32)) + mean

    answers = []
    for truth in truths:
        if truth.dtype.kind == "f":
            answers.append(predict(truth[train]))
        else:  # Dividing by each class's size makes all count alike, as in UAR.
            classes, sizes = np.unique(truth[train], return_counts=True)
            answers.append(classes[predict((truth[train, None] == classes) / sizes).argmax(axis=1)])
    return np.array(answers)


def _scores(truth: np.ndarray, answers: np.ndarray, voices: np.ndarray) -> np.ndarray:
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
    shares = np.bincount(voices) / len(voices)
    error = np.sqrt((1 - shares) @ (scores[1:] - scores[0]) ** 2)
    return float(stdtrit(max(1 / (shares @ shares) - 1, 1), 1 - TAIL) * error)
