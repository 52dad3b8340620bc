from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from ser.classifiers import familiarity, ridge
from ser.core.state import nested
from ser.evaluation.metrics import reliability
from ser.splits.targets import Targets
from ser.systems.best import adaptation, fitting
from ser.systems.best import model as best
from ser.systems.best.weighting import fit_scaling

ALL = np.ones(4, bool)


def voices(speakers, seed, clips=48, offset=0.8, classes=4):
    """Each speaker shifts all their clips, in the same directions as the classes differ."""
    random = np.random.default_rng(seed)
    labels, who = np.tile(np.arange(clips) % classes, speakers), np.repeat(range(speakers), clips)
    values = 2.2 * np.eye(12)[labels] + random.normal(0, offset, (speakers, 12))[who]
    values += random.normal(0, 0.6, values.shape)
    return values.astype(np.float32), Targets.of(labels.astype(str), who)


def fitted(groups, targets, **more):
    copies = {name: [values] for name, values in groups.items()}
    return fitting.fit(copies, np.arange(len(targets)), targets, **more)


def accuracy(chances, labels):
    return np.mean(chances.argmax(axis=1) == labels)


def test_held_out_scores_equal_refitting_without_the_speaker():
    values, targets = voices(4, 0, clips=18)
    noisy = values + np.random.default_rng(1).normal(0, 0.3, values.shape).astype(np.float32)
    copies, rows = [values, noisy], np.arange(len(values))
    scaling = fit_scaling(copies, rows, targets, None)
    head, held_out = ridge.fit(copies, rows, targets, ridge.class_outputs(targets), scaling, 0.7)

    scaled = (np.vstack(copies) - values.mean(axis=0)) * scaling.gain
    inputs = np.c_[scaled, np.ones(len(scaled))]
    labels, speakers = np.tile(targets.labels, 2), np.tile(targets.sessions, 2)
    weights = 1 / np.bincount(labels)[labels] * len(labels) / 4 * np.repeat([0.8, 0.2], 72)

    def refit(seen):
        model = Ridge(0.7, fit_intercept=False)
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
        adapted.append(accuracy(adaptation.adapted(state, scores, ALL), truth.labels[rows]))
    assert np.mean(adapted) >= np.mean(plain) + gain


def test_a_value_counts_by_how_far_emotions_move_it_against_speakers():
    """The speakers have unequal shares of the classes, which plain means would mistake."""
    random = np.random.default_rng(0)
    who = np.repeat(range(12), 40)
    labels = (random.random(len(who)) < np.where(who % 2, 0.9, 0.1)).astype(int)
    values = np.c_[labels, who % 2, np.zeros(len(who))] + random.normal(0, 0.3, (len(who), 3))
    targets, values = Targets.of(labels.astype(str), who), values.astype(np.float32)
    gain = fit_scaling([values], np.arange(len(who)), targets, None).gain * values.std(axis=0)
    assert gain[0] > 10 * gain[2] > 10 * gain[1]


def wide(speakers, seed, clips=48, shift=0.0):
    """The same four classes in 60 noisy values, all shifted as another microphone would."""
    values, targets = voices(speakers, seed, clips, offset=0.3)
    random = np.random.default_rng(seed)
    values = np.hstack([values, random.normal(0, 1, (len(values), 48))])
    return (values + shift * random.normal(size=60)).astype(np.float32), targets


@pytest.fixture(scope="module")
def across():
    """A model of three corpora, for others."""
    values = np.vstack([wide(6, seed, shift=0.7)[0] for seed in range(3)])
    corpora = np.repeat(range(3), len(values) // 3)
    return fitted({"a": values}, voices(18, 0)[1], corpora=corpora)


def test_leaving_corpora_out_lowers_the_overconfidence_on_a_new_one():
    def excess(**more):
        values = np.vstack([wide(3, seed, shift=1.2)[0] for seed in range(6)])
        state = fitted({"a": values}, voices(18, 0)[1], **more)
        chances = best.probabilities(state, {"a": np.vstack([values for values, _ in tests])})
        return chances.max(axis=1).mean() - accuracy(chances, voices(80, 0)[1].labels)

    tests = [wide(2, seed, shift=1.2) for seed in range(10, 50)]
    assert -0.1 < excess(corpora=np.repeat(range(6), 144)) < excess() - 0.05


@pytest.mark.parametrize(("share", "gain"), [(0.25, 0.05), (0.8, 0.02), (1, 0)])
def test_adapting_to_a_source_keeps_an_emotion_that_most_clips_share(across, share, gain):
    gains = []
    for seed in range(10, 30):
        values, targets = wide(8, seed, shift=0.7)
        major = targets.labels == seed % 4
        rows = np.r_[np.flatnonzero(major)[: int(80 * share)], np.flatnonzero(~major)][:80]
        groups, labels = {"a": values[rows]}, targets.labels[rows]
        adapted = adaptation.adapted(across, adaptation.evidence(across, groups), ALL)
        plain = best.probabilities(across, groups)
        gains.append(accuracy(adapted, labels) - accuracy(plain, labels))
    assert np.mean(gains) > gain


@pytest.mark.parametrize(
    ("names", "clips", "gain"),
    [("0123", 4, 0.1), ("012x", 4, 0.03), ("0123", 48, -0.01), ("1230", 20, -0.02), ("0xyz", 4, 0)],
    ids=["few clips", "a new class", "many clips", "a wrong start", "one shared class"],
)
def test_a_start_helps_few_clips_and_is_not_trusted_further(across, names, clips, gain):
    start, gains = {"a": dict(zip(names, across["head.a.weight"].T, strict=True))}, []
    for seed in range(10, 20):
        values, targets = wide(23, seed, clips, shift=0.7)
        seen, new = np.flatnonzero(targets.sessions < 3), targets.sessions >= 3
        states = (fitted({"a": values[seen]}, targets[seen], start=own) for own in (None, start))
        chances = (best.probabilities(state, {"a": values[new]}) for state in states)
        alone, started = (accuracy(each, targets.labels[new]) for each in chances)
        gains.append(started - alone)
    assert np.mean(gains) >= gain


def test_another_source_is_unfamiliar_and_a_new_speaker_is_not():
    values, targets = wide(10, 0)
    state = nested("a", familiarity.fit([values], np.arange(len(values)), targets))
    near, far = (familiarity.unfamiliarity(state, {"a": wide(9, 1, shift=s)[0]}) for s in (0, 2))
    assert (near < familiarity.UNFAMILIAR).mean() > 0.97
    assert (far > familiarity.UNFAMILIAR).all()
    chances = np.tile([0.9, 0.08, 0.02], (2, 1))
    softer = familiarity.tempered(chances, familiarity.softening(np.array([near[0], far[0]])))
    np.testing.assert_allclose(softer[0], chances[0])
    assert softer[1, 2] < softer[1, 1] < softer[1, 0] < 0.6


def test_labels_that_say_nothing_give_probabilities_near_chance():
    """The weighting picks out the values that happen to follow the labels."""
    noise = np.random.default_rng(0).normal(size=(2, 200, 3000)).astype(np.float32)
    state = fitted({"a": noise[0]}, voices(10, 0, clips=20)[1])
    assert best.probabilities(state, {"a": noise[1]}).max(axis=1).mean() < 0.35


def test_without_speakers_the_values_that_follow_the_classes_still_count_most():
    values, targets = wide(4, 0)
    alone = replace(targets, sessions=np.arange(len(values)))
    gain = fit_scaling([values], np.arange(len(values)), alone, None).gain * values.std(axis=0)
    assert gain[:4].min() > 2 * gain[12:].max()
