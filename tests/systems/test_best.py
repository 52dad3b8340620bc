import numpy as np
import pytest
from sklearn.linear_model import Ridge

from ser.classifiers import ridge
from ser.evaluation.metrics import reliability
from ser.splits.targets import Targets
from ser.systems.best import adaptation
from ser.systems.best import model as best


def voices(speakers, seed, clips=48, offset=0.8, classes=4):
    """Each speaker shifts all their clips, in the same directions as the classes differ."""
    random = np.random.default_rng(seed)
    labels, who = np.tile(np.arange(clips) % classes, speakers), np.repeat(range(speakers), clips)
    values = 2.2 * np.eye(12)[labels] + random.normal(0, offset, (speakers, 12))[who]
    values += random.normal(0, 0.6, values.shape)
    return values.astype(np.float32), Targets.of(labels.astype(str), who)


def fitted(groups, targets):
    return best.fit({k: [v] for k, v in groups.items()}, np.arange(len(targets)), targets)


def accuracy(chances, labels):
    return np.mean(chances.argmax(axis=1) == labels)


def test_held_out_scores_equal_refitting_without_the_speaker():
    values, targets = voices(4, 0, clips=18)
    noisy = values + np.random.default_rng(1).normal(0, 0.3, values.shape).astype(np.float32)
    head, held_out = ridge.fit([values, noisy], np.arange(len(values)), targets)

    deviation = np.sqrt(np.mean((noisy - values) ** 2, axis=0))
    scaled = (np.vstack([values, noisy]) - values.mean(axis=0)) / (
        deviation + 0.05 * np.median(deviation**2) ** 0.5
    )
    scaled /= np.sqrt((scaled[: len(values)] ** 2).sum(axis=1).mean())
    inputs = np.c_[scaled, np.ones(len(scaled))]
    labels, speakers = np.tile(targets.labels, 2), np.tile(targets.sessions, 2)
    weights = 1 / np.bincount(labels)[labels] * len(labels) / 4

    def refit(seen):
        model = Ridge(2 * ridge.PENALTY, fit_intercept=False)
        return model.fit(inputs[seen], np.eye(4)[labels[seen]] - 0.25, weights[seen]).predict(
            inputs
        )

    np.testing.assert_allclose(ridge.scores(head, values), refit(speakers >= 0)[:72], atol=2e-3)
    for speaker in range(4):
        own = speakers == speaker
        np.testing.assert_allclose(held_out.reshape(-1, 4)[own], refit(~own)[own], atol=2e-3)


def test_shards_agree_with_the_exact_solution(monkeypatch):
    (values, targets), (new, _) = voices(20, 0), voices(10, 1)
    exact = best.probabilities(fitted({"a": values}, targets), {"a": new})
    monkeypatch.setattr(ridge, "FEWEST_SHARD_ROWS", 300)
    sharded = best.probabilities(fitted({"a": values}, targets), {"a": new})
    assert 1e-6 < np.abs(exact - sharded).mean() < 0.02


def test_probabilities_are_calibrated_on_new_speakers():
    (values, targets), (new, truth) = voices(30, 0), voices(100, 1)
    chances = best.probabilities(fitted({"a": values}, targets), {"a": new})
    right = chances.argmax(axis=1) == truth.labels
    assert 0.6 < right.mean() < 0.95
    assert reliability(right, chances.max(axis=1)).error < 0.05


def test_the_combiner_joins_good_heads_and_ignores_a_useless_one():
    def groups(speakers, seed):
        (a, targets), (b, _) = voices(speakers, seed), voices(speakers, seed + 10)
        noise = np.random.default_rng(seed).normal(size=(len(a), 300)).astype(np.float32)
        return {"a": a, "b": b, "noise": noise}, targets

    (train, targets), (test, truth) = groups(20, 0), groups(40, 1)

    def score(*names):
        state = fitted({name: train[name] for name in names}, targets)
        return accuracy(best.probabilities(state, {n: test[n] for n in names}), truth.labels)

    assert score("a", "b") > score("a") + 0.05
    assert score("a", "noise") > score("a") - 0.01


def test_a_class_that_one_speaker_has_is_still_predicted():
    (values, targets), (new, truth) = voices(6, 0, offset=0.1), voices(6, 1, offset=0.1)
    kept = np.flatnonzero((targets.labels != 3) | (targets.sessions == 0))
    chances = best.probabilities(fitted({"a": values[kept]}, targets[kept]), {"a": new})
    assert accuracy(chances[truth.labels == 3], 3) > 0.7
    assert accuracy(chances, truth.labels) > 0.9


@pytest.mark.parametrize(
    ("taken", "gain"),
    [(slice(None), 0.05), (slice(0, None, 4), 0), (slice(2), -0.03), (slice(1), 0)],
    ids=["all emotions", "one emotion", "two clips", "one clip"],
)
def test_adaptation_helps_and_never_erases_a_speakers_only_emotion(taken, gain):
    (values, targets), (new, truth) = voices(30, 0), voices(60, 1)
    state = fitted({"a": values}, targets)
    plain, adapted = [], []
    for speaker in range(60):
        rows = np.flatnonzero(truth.sessions == speaker)[taken]
        scores = best.head_scores(state, {"a": new[rows]})
        plain.append(accuracy(best.calibrated(state, scores), truth.labels[rows]))
        adapted.append(accuracy(adaptation.adapted(state, scores), truth.labels[rows]))
    assert np.mean(adapted) >= np.mean(plain) + gain
