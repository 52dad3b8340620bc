"""Is the difference between two experiments, or two systems of one, more than noise?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ser.core.text import plain_console, printable
from ser.errors import SerError, suggestion
from ser.evaluation import metrics
from ser.evaluation.paired import FEWEST_UNITS, PairedTest, paired_rating_test, paired_test
from ser.evaluation.rounding import fraction, percent, points
from ser.evaluation.scoring import SystemScores
from ser.experiments.revisions import WORKSPACE, Revision

PAIRED = ["id", "speaker", "fold", "audio_hash"]


@dataclass(frozen=True)
class Comparison:
    """`name_a` and `name_b` are two revisions of one `system`, or else two systems."""

    system: str | None
    name_a: str
    name_b: str
    test: PairedTest
    notes: list[str]
    rating: str | None = None
    """The rating whose CCC is tested. None is the classes' UAR."""

    @property
    def verdict(self) -> str:
        if self.test.identical:
            return "No difference: the predictions are the same."
        if self.test.units < FEWEST_UNITS:
            return f"Too few {self.test.unit} to tell: the test needs {FEWEST_UNITS}."
        if not self.test.significant:
            return "Not more than noise."
        better = self.name_b if self.test.difference > 0 else self.name_a
        return f"More than noise: {better} is better."


def compare(
    rev_a: str, rev_b: str, system: str | None = None, repo: str | Path = "."
) -> list[Comparison]:
    """Test `system`, or each one that both revisions have, on the classes and on each rating.

    A revision is a DVC experiment's name, a git revision or `workspace`.
    """
    a, b = Revision(rev_a, Path(repo)), Revision(rev_b, Path(repo))
    return [
        comparison
        for name in _shared_systems(a, b, system)
        for comparison in _compare(name, rev_a, SystemScores(a, name), rev_b, SystemScores(b, name))
    ]


def compare_systems(
    system_a: str, system_b: str, rev: str = WORKSPACE, repo: str | Path = "."
) -> list[Comparison]:
    revision = Revision(rev, Path(repo))
    a, b = (SystemScores(revision, _ran(revision, name)) for name in (system_a, system_b))
    return _compare(None, system_a, a, system_b, b)


def print_comparisons(comparisons: list[Comparison]) -> None:
    console = plain_console()
    for own in comparisons:
        subject = [own.system or f"{own.name_a} and {own.name_b}", own.rating]
        console.print(printable(f"{', '.join(filter(None, subject))}: {own.verdict}"), style="bold")
        console.print(_figures(own))
        for note in own.notes:
            console.print(f"  {note}", style="yellow")


def _figures(comparison: Comparison) -> str:
    test = comparison.test
    change: Callable[[float], str] = "{:+z.3f}".format if comparison.rating else points
    scores = (test.score_a, test.score_b)
    a, b = (fraction(score) if comparison.rating else f"{percent(score)}%" for score in scores)
    bounds = " to ".join(map(change, test.interval or ()))
    interval = f"95% interval {bounds}" if bounds else "no interval"
    noun = "speaker" if test.units == 1 else "speakers"
    speakers = f" of {test.units:,} {noun}" if test.unit == "speakers" else ""
    name, unit = ("CCC", "") if comparison.rating else ("UAR", " points")
    return (
        f"  {name} {a} in {comparison.name_a}, {b} in {comparison.name_b}: "
        f"{change(test.difference)}{unit} ({interval})\n"
        f"  p = {test.p_value:.2g} ({'exact' if test.exact else 'sampled'}), "
        f"on {test.clips:,} clips{speakers}"
    )


def _ran(revision: Revision, system: str) -> str:
    if system not in revision.systems:
        advice = suggestion(system, revision.systems)
        raise SerError(f"{revision.name} has no predictions of {system}. {advice}")
    return system


def _shared_systems(a: Revision, b: Revision, system: str | None) -> list[str]:
    if system is not None:
        return [_ran(a, _ran(b, system))]
    shared = [name for name in a.systems if name in b.systems]
    if not shared:
        raise SerError(
            f"{a.name} ran {', '.join(a.systems)} and {b.name} ran {', '.join(b.systems)}. "
            "Compare experiments that share a system."
        )
    return shared


def _compare(
    system: str | None, name_a: str, a: SystemScores, name_b: str, b: SystemScores
) -> list[Comparison]:
    sides, comparisons = {name_a: a, name_b: b}, []
    overlap = all(side.flags["speakers_overlap"] for side in sides.values())
    targets: list[str | None] = [None] if a.classes and b.classes else []
    for rating in [*targets, *(name for name in a.ratings if name in b.ratings)]:
        clips_a, clips_b = _answers(a, rating), _answers(b, rating)
        shared = clips_a.merge(clips_b, on="id", suffixes=("_a", "_b"))
        same = np.isclose if rating else np.equal
        pairs = shared[same(shared["true_a"], shared["true_b"])]
        if pairs.empty:
            continue
        speakers = pairs["speaker_a"].where(pairs["speaker_a"] != "", pairs["speaker_b"])
        voices = metrics.sampled_voices(speakers, overlap)
        run_test = paired_rating_test if rating else paired_test
        test = run_test(pairs["true_a"], pairs["predicted_a"], pairs["predicted_b"], voices)
        truths = "ratings" if rating else "labels"
        counts = {
            f"Clips held out only in {name_a}, left out": len(clips_a) - len(shared),
            f"Clips held out only in {name_b}, left out": len(clips_b) - len(shared),
            f"Clips whose {truths} differ, left out": len(shared) - len(pairs),
        }
        notes = [note for name, side in sides.items() for note in _side_notes(name, side, rating)]
        notes += [f"{text}: {count:,}" for text, count in counts.items() if count]
        notes += _caveats(pairs, test)
        comparisons.append(Comparison(system, name_a, name_b, test, notes, rating))
    if not comparisons:
        raise SerError(
            f"{name_a} and {name_b} share no held-out clip with the same label or rating, so "
            "nothing pairs. Compare experiments on the same corpus and classes."
        )
    return comparisons


def _answers(scores: SystemScores, rating: str | None) -> pd.DataFrame:
    """The clips that have a class, or this rating, with the `true` and the `predicted` one."""
    true, predicted = (rating, f"predicted_{rating}") if rating else ("label", "predicted")
    table = scores.table[PAIRED].assign(true=scores.table[true], predicted=scores.table[predicted])
    return table[table["true"].notna() & (table["true"] != "")]


def _side_notes(name: str, side: SystemScores, rating: str | None) -> Iterator[str]:
    yield from (f"{name}: {mark}" for mark in side.marks)
    dev = side.summary.get(f"dev_ccc_{rating}" if rating else "dev_uar")
    if dev is not None:
        score = f"CCC of {fraction(dev)}" if rating else f"UAR of {percent(dev)}%"
        yield f"{name}: its dev clips, left out, have a {score}"


def _caveats(pairs: pd.DataFrame, test: PairedTest) -> Iterator[str]:
    if _regrouped(pairs, "fold"):
        yield "The folds differ, so the systems also trained on different clips."
    if _regrouped(pairs, "speaker"):
        yield "The speakers differ. The test takes the first revision's, where known."
    if (pairs["audio_hash_a"] != pairs["audio_hash_b"]).any():
        yield "Some clips with the same id hold different audio."
    if test.unit == "clips":
        yield "With under two known speakers the test is by clip, and says nothing of new voices."


def _regrouped(pairs: pd.DataFrame, column: str) -> bool:
    """Whether the column groups the clips differently, rather than just renaming the groups."""
    both = pairs[[f"{column}_a", f"{column}_b"]]
    return len(both.drop_duplicates()) > both.nunique().min()
