import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from ser import metrics
from tests.fake_data import make_clips, make_predictions

# "a" is never predicted and "e" is never true; "" is an unknown speaker.
CLIPS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde"), st.sampled_from(["", *"stuv"])),
    min_size=1,
    max_size=60,
)


def uar_interval(labels, predicted, speakers):
    return metrics.interval(metrics.Outcomes(labels, predicted).resampled(speakers).uar)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(CLIPS)
def test_scores_equal_scikit_learn(clips):
    labels, predicted, _ = zip(*clips, strict=True)
    outcomes = metrics.Outcomes(labels, predicted)
    tally, present = outcomes.pooled(), np.isin(outcomes.classes, labels)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        labels, predicted, labels=sorted(set(labels)), zero_division=0
    )
    assert tally.recall[present] == pytest.approx(recall)
    assert tally.precision[present] == pytest.approx(precision)
    assert tally.f1[present] == pytest.approx(f1)
    assert [tally.macro_precision, tally.macro_f1] == pytest.approx([precision.mean(), f1.mean()])
    assert tally.war == pytest.approx(reference.accuracy_score(labels, predicted))
    assert metrics.uar(labels, predicted) == pytest.approx(
        reference.balanced_accuracy_score(labels, predicted)
    )
    assert (outcomes.confusion() == reference.confusion_matrix(labels, predicted)).all()


@given(CLIPS)
def test_each_group_scores_as_it_would_alone(clips):
    labels, predicted, speakers = np.array(clips).T
    names, tally = metrics.Outcomes(labels, predicted).by(speakers)
    alone = [metrics.uar(labels[speakers == name], predicted[speakers == name]) for name in names]
    assert tally.uar == pytest.approx(alone)


@given(CLIPS, st.randoms())
def test_intervals_ignore_row_order_and_speaker_names(clips, random):
    names = {"": "", **dict(zip("stuv", random.sample("wxyz", 4), strict=True))}
    renamed = [(label, said, names[who]) for label, said, who in random.sample(clips, len(clips))]
    assert uar_interval(*np.array(clips).T) == uar_interval(*np.array(renamed).T)


def test_speaker_interval_agrees_with_scipy():
    table = make_predictions(make_clips(speakers=30, takes=5))
    right = (table["label"] == table["predicted"]).groupby(table["speaker"]).mean()
    expected = stats.bootstrap([right], np.mean, method="percentile", rng=0).confidence_interval
    found = uar_interval(table["label"], table["predicted"], table["speaker"])
    assert found == pytest.approx(tuple(expected), abs=0.005)


def test_a_speaker_counts_once_however_many_clips_they_have():
    speakers = np.repeat(list("stuvwx"), 500)
    predicted = np.where(speakers < "v", "a", "b")
    assert uar_interval(["a"] * 3000, predicted, speakers) == pytest.approx((1 / 6, 5 / 6))


@pytest.mark.parametrize("speaker", ["", "only"])
def test_clips_are_resampled_where_speakers_cannot_be(speaker):
    found = uar_interval(["a"] * 1000, ["a"] * 700 + ["b"] * 300, [speaker] * 1000)
    assert found == pytest.approx(np.divide(stats.binom.interval(0.95, 1000, 0.7), 1000), abs=0.004)


def test_reliability_equals_scikit_learn():
    random = np.random.default_rng(0)
    confidence = random.uniform(size=1000)
    correct = random.uniform(size=1000) < confidence**2
    accuracy, mean = calibration_curve(correct, confidence, n_bins=10, strategy="quantile")
    bins = metrics.reliability(correct, confidence)
    assert bins.accuracy == pytest.approx(accuracy)
    assert bins.confidence == pytest.approx(mean)
    assert metrics.calibration_error(correct, confidence) == pytest.approx(
        np.abs(accuracy - mean).mean()
    )


def test_equally_confident_clips_are_not_binned_by_row_order():
    assert metrics.calibration_error([True] * 80 + [False] * 20, [0.8] * 100) == pytest.approx(0)


def test_calibration_of_fewer_clips_than_bins():
    assert metrics.calibration_error([True, False], [0.9, 0.6]) == pytest.approx(0.35)
