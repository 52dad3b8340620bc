"""The released EMO-DB model, on recordings as untidy as voice notes."""

import random
from pathlib import Path

import numpy as np
import pytest

import ser
from ser.audio import RATE, formats
from ser.augment import scenes
from ser.corpora.emodb import LABELS
from tests import recordings


@pytest.fixture(scope="module")
def model(real_corpus):
    bundle = real_corpus("emodb").parents[1] / "released" / "bundle-1"
    if not bundle.is_dir():
        pytest.skip("needs the bundle of release 1db34ea, in $SER_CORPORA/../released/bundle-1")
    return ser.load(bundle)


@pytest.fixture(scope="module")
def clip(real_corpus):
    files = {Path(file).stem: file for file in formats.find(real_corpus("emodb"))}
    return lambda name: recordings.read(files[name])


@pytest.mark.parametrize("name", ["03a02Wb", "09a01Fa", "14a02Nc"])
def test_no_scene_changes_the_label(model, clip, name):
    changes = [scenes.beep_before, scenes.door_after, scenes.said_twice, scenes.long_pause]
    made = [change(clip(name), np.random.default_rng(0)) for change in changes]
    for prediction in model.predict(made, RATE):
        assert prediction.probabilities[LABELS[name[5]]] > 0.9


@pytest.mark.parametrize("name", ["08a07Tb", "08b03Tc", "03b02Tb", "03b09Tc", "12a05Ta"])
def test_a_slow_sentence_keeps_its_one_label(model, clip, name):
    prediction = model.predict(clip(name), RATE)
    assert (prediction.label, prediction.segments) == ("sadness", [])


def test_two_emotions_get_a_timeline_within_a_few_seconds(model, clip):
    signal = np.concatenate([clip("03a04Wc"), np.zeros(RATE // 2, "f4"), clip("03a04Nc")])
    prediction = model.predict(signal, RATE)
    assert [segment.label for segment in prediction.segments] == ["anger", "neutral"]
    assert max(prediction.probabilities.values()) < 0.7


@pytest.mark.parametrize("seconds", [0.1, 0.2, 0.3])
def test_a_scrap_gets_no_confident_label(model, real_corpus, seconds):
    files = random.Random(0).sample(formats.find(real_corpus("emodb")), 10)
    scraps = [recordings.read(file)[RATE // 2 :][: round(seconds * RATE)] for file in files]
    for prediction in model.predict(scraps, RATE):
        assert max(prediction.probabilities.values(), default=0) < 0.5
