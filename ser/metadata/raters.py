"""Several raters' answers for each clip: their vote, and how far they agree."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np

from ser.core.concordance import Sums

Votes = tuple[str, ...]


def winner(votes: Iterable[str]) -> str:
    """The class with more votes than any other. Empty for a tie."""
    (first, most), (_, next_most) = [*Counter(votes).most_common(2), ("", 0), ("", 0)][:2]
    return first if most > next_most else ""


def class_agreement(clips: Iterable[Votes], classes: Container[str]) -> dict[str, float]:
    """Krippendorff's nominal `alpha`, and as `score` one rater's UAR against the others' vote.

    The score counts the clips that a model is scored on: those whose vote is one of `classes`.
    """
    totals: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    observed = 0.0
    for votes, repeats in Counter(votes for votes in clips if len(votes) > 1).items():
        counts = Counter(votes)
        observed += repeats * _differing_pairs(counts) / (len(votes) - 1)
        for vote, count in counts.items():
            totals[vote] += repeats * count
            if (truth := winner((counts - Counter([vote])).elements())) in classes:
                asked[truth] += repeats * count
                hits[truth] += repeats * count if vote == truth else 0
    expected = _differing_pairs(totals) / (totals.total() - 1)
    recalls = [hits[name] / count for name, count in asked.items()]
    return {
        "alpha": 1 - observed / expected if expected else math.nan,
        "score": sum(recalls) / len(recalls) if recalls else math.nan,
    }


def rating_agreement(clips: Iterable[Sequence[float]]) -> dict[str, float]:
    """Krippendorff's interval `alpha`, and as `score` one rater's CCC with the others' mean."""
    shared = [answers for answers in clips if len(answers) > 1]
    values = np.concatenate(shared)
    clip = np.repeat(np.arange(len(shared)), [len(answers) for answers in shared])
    raters, total = np.bincount(clip)[clip], np.bincount(clip, values)[clip]
    within = np.mean((values - total / raters) ** 2 * raters / (raters - 1))
    return {
        "alpha": float(1 - within / values.var(ddof=1)),
        "score": float(Sums.by(clip, values, (total - values) / (raters - 1)).pooled().ccc),
    }


def _differing_pairs(counts: Counter[str]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
