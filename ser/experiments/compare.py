"""Is the difference between two experiments more than noise?"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ser.core.text import plain_console
from ser.errors import SerError, suggestion
from ser.evaluation import metrics
from ser.evaluation.paired import FEWEST_UNITS, PairedTest, paired_test
from ser.evaluation.rounding import percent, points
from ser.evaluation.scoring import SystemScores
from ser.experiments.revisions import Revision

PAIRED = ["id", "speaker", "fold", "label", "predicted", "audio_hash"]


@dataclass(frozen=True)
class Comparison:
    system: str
    rev_a: str
    rev_b: str
    test: PairedTest
    notes: list[str]

    @property
    def verdict(self) -> str:
        if self.test.identical:
            return "No difference: the predictions are the same."
        if self.test.units < FEWEST_UNITS:
            return f"Too few {self.test.unit} to tell: the test needs {FEWEST_UNITS}."
        if not self.test.significant:
            return "Not more than noise."
        better = self.rev_b if self.test.difference > 0 else self.rev_a
        return f"More than noise: {better} is better."


def compare(
    rev_a: str, rev_b: str, system: str | None = None, repo: str | Path = "."
) -> list[Comparison]:
    """Test `system`, or each one that both revisions have.

    A revision is a DVC experiment's name, a git revision or `workspace`.
    """
    a, b = Revision(rev_a, Path(repo)), Revision(rev_b, Path(repo))
    return [_compare_system(a, b, name) for name in _shared_systems(a, b, system)]


def print_comparisons(comparisons: list[Comparison]) -> None:
    console = plain_console()
    for comparison in comparisons:
        console.print(f"{comparison.system}: {comparison.verdict}", style="bold")
        console.print(_figures(comparison))
        for note in comparison.notes:
            console.print(f"  {note}", style="yellow")


def _figures(comparison: Comparison) -> str:
    test = comparison.test
    bounds = " to ".join(map(points, test.interval or ()))
    interval = f"95% interval {bounds}" if bounds else "no interval"
    noun = "speaker" if test.units == 1 else "speakers"
    speakers = f" of {test.units:,} {noun}" if test.unit == "speakers" else ""
    return (
        f"  UAR {percent(test.uar_a)}% in {comparison.rev_a}, "
        f"{percent(test.uar_b)}% in {comparison.rev_b}: "
        f"{points(test.difference)} points ({interval})\n"
        f"  p = {test.p_value:.2g} ({'exact' if test.exact else 'sampled'}), "
        f"on {test.clips:,} clips{speakers}"
    )


def _shared_systems(a: Revision, b: Revision, system: str | None) -> list[str]:
    for revision in (a, b):
        if system is not None and system not in revision.systems:
            advice = suggestion(system, revision.systems)
            raise SerError(f"{revision.name} has no predictions of {system}. {advice}")
    shared = [name for name in a.systems if name in b.systems and system in (None, name)]
    if not shared:
        raise SerError(
            f"{a.name} ran {', '.join(a.systems)} and {b.name} ran {', '.join(b.systems)}. "
            "Compare experiments that share a system."
        )
    return shared


def _compare_system(a: Revision, b: Revision, system: str) -> Comparison:
    sides = {a.name: SystemScores(a, system), b.name: SystemScores(b, system)}
    clips_a, clips_b = sides[a.name].table[PAIRED], sides[b.name].table[PAIRED]
    shared = clips_a.merge(clips_b, on="id", suffixes=("_a", "_b"))
    pairs = shared[shared["label_a"] == shared["label_b"]]
    if pairs.empty:
        raise SerError(
            f"{a.name} and {b.name} share no held-out clip with the same label, so nothing pairs. "
            "Compare experiments on the same corpus and classes."
        )
    speakers = pairs["speaker_a"].where(pairs["speaker_a"] != "", pairs["speaker_b"])
    overlap = all(side.flags["speakers_overlap"] for side in sides.values())
    voices = metrics.sampled_voices(speakers, overlap)
    test = paired_test(pairs["label_a"], pairs["predicted_a"], pairs["predicted_b"], voices)
    notes = [f"{name}: {mark}" for name, side in sides.items() for mark in side.marks]
    notes += [
        f"{name}: its dev clips, left out, have a UAR of {percent(side.dev.pooled.uar)}%"
        for name, side in sides.items()
        if side.dev
    ]
    counts = {
        f"Clips held out only in {a.name}, left out": len(clips_a) - len(shared),
        f"Clips held out only in {b.name}, left out": len(clips_b) - len(shared),
        "Clips whose labels differ, left out": len(shared) - len(pairs),
    }
    notes += [f"{text}: {count:,}" for text, count in counts.items() if count]
    return Comparison(system, a.name, b.name, test, [*notes, *_caveats(pairs, test)])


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
