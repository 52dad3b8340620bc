"""Fitting ratings, on made-up features."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from ser.classifiers import ridge
from ser.splits.targets import Targets
from ser.systems.best import fitting
from ser.systems.best import model as best


def voices(speakers, seed, clips=40):
    """Features that hold two ratings, and each speaker's offset. The second is on another scale."""
    random, who = np.random.default_rng(seed), np.repeat(range(speakers), clips)
    felt = random.normal(size=(len(who), 2))
    values = np.pad(felt, ((0, 0), (0, 10))) + random.normal(0, 0.25, (speakers, 12))[who]
    values += random.normal(0, 0.3, values.shape)
    return values.astype(np.float32), felt * [1, 20] + [3, 50], who


def fitted(values, targets):
    return fitting.fit({"a": [values]}, np.arange(len(values)), targets)


def test_each_output_learns_from_the_clips_that_have_it():
    values, ideal, who = voices(4, 0, clips=15)
    ideal[np.random.default_rng(0).random(ideal.shape) < 0.3] = np.nan
    ideal[who == 2, 0] = np.nan
    plain = ridge.Scaling(np.zeros((1, 12), "f4"), np.zeros(60, int), np.ones(12, "f4"))
    targets = Targets.of([""] * 60, who)
    head, held_out = ridge.fit([values], np.arange(60), targets, ideal, plain, 0.7)
    inputs = np.c_[values, np.ones(60)]
    for output, wanted in enumerate(ideal.T):
        for speaker in (None, *range(4)):
            seen = ~np.isnan(wanted) & (who != speaker)
            refit = Ridge(0.7, fit_intercept=False).fit(inputs[seen], wanted[seen]).predict(inputs)
            ours = ridge.scores(head, values) if speaker is None else held_out[0]
            rows = ~seen if speaker is None else who == speaker
            np.testing.assert_allclose(ours[rows, output], refit[rows], atol=0.02)


@pytest.mark.parametrize("missing", [0, 0.5])
def test_intervals_hold_nine_in_ten_ratings_of_new_speakers(missing):
    (new, true, _), held = voices(100, 99), []
    for seed in range(6):  # One sample of 16 speakers is often off by a few points.
        values, ratings, who = voices(16, seed)
        ratings[np.random.default_rng(0).random(ratings.shape) < missing] = np.nan
        state = fitted(values, Targets.of([""] * len(who), who, ratings))
        value, low, high = best.rated(state, {"a": new}).transpose(2, 0, 1)
        held.append(((low <= true) & (true <= high)).mean(axis=0))
    np.testing.assert_allclose(np.mean(held, axis=0), 0.91, atol=0.035)
    np.testing.assert_allclose(value.std(axis=0), true.std(axis=0), rtol=0.12)
    assert (abs(value - true).mean(axis=0) < 0.4 * true.std(axis=0)).all()


def test_clips_with_no_class_teach_ratings_and_leave_the_classes_sound():
    (values, ratings, who), (new, true, _) = voices(8, 0), voices(8, 1)
    labels = np.where(who < 4, np.where(ratings[:, 0] > 3, "lively", "calm"), "")
    ratings[who < 4] = np.nan
    targets = Targets.of(labels.tolist(), who, ratings)
    state = fitted(values, targets)
    predicted = np.take(targets.classes, best.probabilities(state, {"a": new}).argmax(axis=1))
    assert np.mean((predicted == "lively") == (true[:, 0] > 3)) > 0.8
    assert np.corrcoef(best.rated(state, {"a": new})[:, 1, 0], true[:, 1])[0, 1] > 0.85


def test_ratings_that_the_audio_does_not_hold_stay_near_their_mean():
    (values, ratings, who), (new, true, _) = voices(8, 0), voices(8, 1)
    shuffled = np.random.default_rng(0).permutation(ratings)
    value = best.rated(fitted(values, Targets.of([""] * len(who), who, shuffled)), {"a": new})
    assert (value[..., 0].std(axis=0) < 0.5 * true.std(axis=0)).all()
