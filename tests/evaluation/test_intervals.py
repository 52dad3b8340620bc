import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.coverage import SCENES, coverage
from ser.evaluation.intervals import Intervals
from ser.evaluation.metrics import Outcomes
from tests.evaluation.test_metrics import CLIPS


def all_intervals(labels, predicted, speakers):
    """Each score with its interval."""
    outcomes = Outcomes(labels, predicted)
    tally, intervals = outcomes.pooled(), Intervals(outcomes, speakers)
    return [
        *((getattr(tally, name), getattr(intervals, name)) for name in ("uar", "war", "macro_f1")),
        *((tally.recall[index], intervals.recall(index)) for index in np.flatnonzero(tally.clips)),
    ]


@settings(max_examples=150)
@given(CLIPS, st.booleans())
def test_an_interval_holds_its_score_and_has_width(clips, flawless):
    labels, predicted, speakers = np.array(clips).T
    for score, interval in all_intervals(labels, labels if flawless else predicted, speakers):
        low, high = interval or (0, 1)
        assert 0 <= low <= score <= high <= 1 and high - low > 0.02


@given(CLIPS, st.randoms())
def test_intervals_ignore_row_order_and_speaker_names(clips, random):
    names = {"": "", **dict(zip("stuv", random.sample("wxyz", 4), strict=True))}
    renamed = [(label, said, names[who]) for label, said, who in random.sample(clips, len(clips))]
    assert all_intervals(*np.array(clips).T) == all_intervals(*np.array(renamed).T)


@pytest.mark.parametrize(
    ("scene", "speakers"),
    [
        ("Speakers differ widely, UAR 65", 2),
        ("Speakers differ, UAR 68", 3),
        ("Speakers differ, UAR 68", 24),
        ("Uneven numbers of clips", 6),
        ("Near the ceiling, a few poor speakers", 6),
        ("A hard class, one clip from 40% of speakers", 6),
        ("A hard class, ten clips from 10% of speakers", 10),
    ],
)
def test_intervals_hold_the_true_score_about_95_times_in_100(scene, speakers):
    found = coverage(SCENES[scene], speakers, runs=200, paired=speakers == 6)
    assert min(found.values()) >= 0.91


def test_with_many_speakers_it_is_near_the_t_interval():
    random = np.random.default_rng(0)
    right = random.uniform(size=(40, 50)) < random.beta(6, 3, (40, 1))
    outcomes = Outcomes(["a"] * right.size, np.where(right.ravel(), "a", "b"))
    expected = stats.ttest_1samp(right.mean(axis=1), 0).confidence_interval()
    found = Intervals(outcomes, np.repeat(np.arange(40), 50)).war
    assert found == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("hits", [0, 700, 1000])
def test_without_speakers_it_is_near_the_exact_binomial_interval(hits):
    outcomes = Outcomes(["a"] * 1000, ["a"] * hits + ["b"] * (1000 - hits))
    expected = stats.binomtest(hits, 1000).proportion_ci()
    assert Intervals(outcomes, [""] * 1000).war == pytest.approx(expected, abs=0.002)


def test_a_class_that_one_speaker_has_gets_none_and_widens_uar():
    labels, speakers = ["a"] * 200 + ["b"] * 20, np.repeat(list("stuvwxyzqrs"), 20)
    intervals = Intervals(Outcomes(labels, labels), speakers)
    assert intervals.recall(1) is None
    assert intervals.uar[0] < 0.75 < 0.9 < intervals.war[0]
