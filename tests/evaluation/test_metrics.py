import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from ser.evaluation import metrics

# "a" is never predicted and "e" is never true; "" is an unknown speaker.
CLIPS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde"), st.sampled_from(["", *"stuv"])),
    min_size=1,
    max_size=60,
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(CLIPS)
def test_scores_equal_scikit_learn(clips):
    labels, predicted, _ = zip(*clips, strict=True)
    outcomes = metrics.Outcomes(labels, predicted)
    tally, present = outcomes.pooled(), np.isin(outcomes.classes, labels)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        labels, predicted, labels=sorted(set(labels)), average=None, zero_division=0
    )
    assert tally.recall[present] == pytest.approx(recall)
    assert tally.precision[present] == pytest.approx(precision)
    assert tally.f1[present] == pytest.approx(f1)
    assert tally.macro_f1 == pytest.approx(f1.mean())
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


def test_reliability_equals_scikit_learn():
    random = np.random.default_rng(0)
    confidence = random.uniform(size=1000)
    correct = random.uniform(size=1000) < confidence**2
    accuracy, mean = calibration_curve(correct, confidence, n_bins=10, strategy="quantile")
    bins = metrics.reliability(correct, confidence)
    assert bins.accuracy == pytest.approx(accuracy)
    assert bins.confidence == pytest.approx(mean)
    assert metrics.reliability(correct, confidence).error == pytest.approx(
        np.abs(accuracy - mean).mean()
    )


def test_equally_confident_clips_are_not_binned_by_row_order():
    assert metrics.reliability([True] * 80 + [False] * 20, [0.8] * 100).error == pytest.approx(0)


def test_calibration_of_fewer_clips_than_bins():
    assert metrics.reliability([True, False], [0.9, 0.6]).error == pytest.approx(0.35)
