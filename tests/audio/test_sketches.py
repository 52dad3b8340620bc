import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.audio import formats
from ser.audio.sketches import recognised, sketches
from ser.corpora.synthetic import STYLES, speak
from tests import recordings


@pytest.fixture(scope="module")
def actor(real_corpus):
    """Each sentence in each emotion twice, and the sketches of the first takes."""
    clips = [recordings.read(file) for file in formats.find(real_corpus("ravdess") / "Actor_01")]
    return clips, sketches(clips[::2])


@given(take=st.integers(0, 29), silence=st.integers(0, 9999), gain=st.floats(0.01, 1))
def test_a_clip_is_known_at_any_level_and_offset(actor, take, silence, gain):
    clips, known = actor
    assert all(recognised(known, [np.pad(clips[2 * take] * np.float32(gain), (silence, 0))]))


def test_another_take_of_the_same_words_is_not(actor):
    clips, known = actor
    assert list(recognised(known, clips)) == [True, False] * 30


def test_neither_are_silence_and_other_steady_voices():
    clips = [speak(style, who, take) for style in STYLES for take in range(4) for who in "ab"]
    known = sketches([*clips[::2], silence := np.zeros(1600, np.float32)])
    assert list(recognised(known, [*clips, silence])) == [True, False] * 16 + [False]
