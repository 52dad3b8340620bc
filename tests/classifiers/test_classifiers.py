"""The stored arrays against the scikit-learn models that they stand for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from ser.classifiers import classifier, svm
from ser.classifiers.alternatives import ALTERNATIVES, LEAST_VOTE
from ser.classifiers.calibration import fit_temperature, softmax
from ser.classifiers.settings import SvmSettings
from ser.splits.targets import Targets


def blobs(classes, clips=120, seed=0):
    random = np.random.default_rng(seed)
    labels = np.r_[:classes, random.integers(classes, size=clips - classes)]
    values = (np.eye(6)[labels] + random.normal(0, 0.4, (clips, 6))).astype(np.float16)
    return values.astype(np.float32), Targets.of(labels.astype(str), np.arange(clips) % 6)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", svm.KERNELS)
def test_svm_scores_are_each_classs_worst_margin(kernel, classes):
    (values, targets), (new, _) = blobs(classes), blobs(classes, seed=1)
    state = svm.fit(values, targets, svm.Candidate(kernel, 0.5, 2), 0)
    options = {"coef0": 1, "class_weight": "balanced", "decision_function_shape": "ovo"}
    machine = SVC(C=2, kernel=kernel, gamma=0.5, **options).fit(values, targets.labels)
    margins = machine.decision_function(new)
    first = -margins if classes == 2 else margins[:, : classes - 1].min(axis=1)
    scores = svm.scores(state, new)
    np.testing.assert_allclose(scores[:, 0], first, atol=5e-3)
    clear = scores.max(axis=1) > 0.01
    np.testing.assert_array_equal(scores.argmax(axis=1)[clear], machine.predict(new)[clear])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", svm.KERNELS)
def test_the_approximate_svm_agrees_with_the_exact_one(kernel, classes, monkeypatch):
    (values, targets), (new, _) = blobs(classes, 1500), blobs(classes, 500, seed=1)
    candidate = svm.Candidate(kernel, 0.5, 1)
    exact = svm.scores(svm.fit(values, targets, candidate, 0), new)
    monkeypatch.setattr(svm, "MOST_EXACT", 1000)
    monkeypatch.setattr(svm, "LANDMARKS", 256)
    approximate = svm.scores(svm.fit(values, targets, candidate, 0), new)
    assert not np.allclose(exact, approximate)
    assert np.mean(exact.argmax(axis=1) == approximate.argmax(axis=1)) > 0.93
    assert "approximate" in classifier.notes("svm", 1500)[0]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("kind", "setting", "reference"),
    [
        ("knn", 5, KNeighborsClassifier(5, weights="distance")),
        ("logistic", 10, LogisticRegression(alpha=0.1, class_weight="balanced")),
        (
            "forest",
            (20, 4),
            RandomForestClassifier(20, max_depth=4, class_weight="balanced", random_state=0),
        ),
    ],
)
def test_alternatives_give_scikit_learns_probabilities(kind, setting, reference, classes):
    (values, targets), (new, _) = blobs(classes), blobs(classes, seed=1)
    scores = ALTERNATIVES[kind].scores(ALTERNATIVES[kind].fit(values, targets, setting, 0), new)
    ours = softmax(scores) if kind == "logistic" else np.exp(scores) - LEAST_VOTE
    np.testing.assert_allclose(
        ours, reference.fit(values, targets.labels).predict_proba(new), atol=1e-4
    )


def test_the_search_finds_the_kernel_that_the_classes_need():
    values = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
    ring = np.linalg.norm(values, axis=1) > 1.2
    targets = Targets.of(ring.astype(str), np.arange(200) % 5)
    settings = SvmSettings(c=(10,), classifier="svm", kernels=("linear", "rbf"), gamma=(0.001, 2))
    assert classifier.search(values, targets, settings, 0)[0] == svm.Candidate("rbf", 2, 10)


def test_a_class_that_training_lacks_is_never_predicted():
    values, targets = blobs(4)
    seen = np.flatnonzero(targets.labels != 1)
    state = classifier.fit(values[seen], targets[seen], "svm", svm.Candidate("linear", 0, 1), 0)
    assert set(classifier.scores(state, values).argmax(axis=1)) == {0, 2, 3}


@pytest.mark.parametrize("temperature", [0.05, 1, 6])
def test_calibration_recovers_a_known_temperature(temperature):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (5000, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * temperature, labels) == pytest.approx(temperature, rel=0.08)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("uvwxyz")), min_size=2))
def test_inner_folds_never_split_a_speaker(clips):
    targets = Targets.of(*zip(*clips, strict=True))
    scored = []
    for seen, held in targets.inner_folds(3):
        assert not set(targets.sessions[seen]) & set(targets.sessions[held])
        assert sorted([*seen, *held]) == list(range(len(clips)))
        scored += list(held)
    assert len(scored) == len(set(scored))


@given(st.lists(st.integers(0, 9), min_size=4).filter(lambda speakers: len(set(speakers)) > 2))
def test_inner_folds_are_scikit_learns(speakers):
    targets = Targets.of([""] * len(speakers), speakers)
    wanted = GroupKFold(3).split(speakers, groups=-targets.sessions)
    assert [list(held) for _, held in targets.inner_folds(3)] == [list(held) for _, held in wanted]


def test_equally_large_speakers_are_dealt_in_order_of_appearance_whatever_their_names():
    for speakers in ("uuvvwwxx", "xxwwvvuu"):
        folds = Targets.of("ab" * 4, speakers).inner_folds(3)
        assert [list(held) for _, held in folds] == [[0, 1, 6, 7], [2, 3], [4, 5]]
