"""Only speech reaches the features, whatever surrounds it."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter, square

from ser.audio import RATE, formats, speech
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.augment import scenes
from ser.corpora.settings import Source
from ser.corpora.synthetic import STYLES, speak, write_wav
from ser.project.check import check
from tests import recordings
from tests.recordings import preprocess

CUT = AudioSettings(trim=True, normalize=False)
TIME = np.arange(4 * RATE) / RATE
SURROUNDINGS = [scenes.beep_before, scenes.door_after, scenes.long_pause, scenes.ringing_and_music]


def tones(*frequencies):
    return sum(0.1 * np.sin(2 * np.pi * frequency * TIME) for frequency in frequencies)


def melody(notes):
    played = [tones(*(220 * 2 ** (note / 12) * np.arange(1, 7)))[:6000] for note in notes]
    return (np.array(played) * np.exp(-4 * TIME[:6000])).ravel()


NOT_SPEECH = {
    "dial tone": tones(350, 440),
    "ringback": tones(440, 480) * (TIME % 3 < 2),
    "busy": tones(480, 620) * (TIME % 1 < 0.5),
    "keys": np.where(TIME % 0.5 < 0.25, tones(697, 1209), tones(852, 1336)) * (TIME % 0.25 < 0.15),
    "buzzer": 0.1 * square(2 * np.pi * 220 * TIME) * (TIME % 0.5 < 0.3),
    "siren": 0.1 * np.sin(2 * np.pi * np.cumsum(900 + 300 * np.sin(4 * TIME)) / RATE),
    "chord": tones(262, 330, 392, 524, 660, 784),
    "melody": melody([0, 4, 7, 12, 9, 5, 2, 7, 0]),
}


def energy(signal):
    """Above the rumble of a studio."""
    return float((lfilter([1, -1], [1, -0.95], signal) ** 2).sum())


def assert_only_the_speech_stays(clip, scene, seed):
    changed = scene(clip.astype(float), np.random.default_rng(seed)).astype(np.float32)
    alone, kept = preprocess(clip, CUT), preprocess(changed, CUT)
    assert energy(kept) == pytest.approx(energy(alone), rel=0.1)
    assert abs(len(kept) - len(alone)) < 0.8 * RATE


def sample_of(corpus, count):
    return [recordings.read(file) for file in random.Random(0).sample(formats.find(corpus), count)]


@settings(max_examples=12)
@given(st.sampled_from(list(STYLES)), st.sampled_from(SURROUNDINGS), st.integers(0, 99))
def test_what_surrounds_a_voice_is_cut(style, scene, seed):
    assert_only_the_speech_stays(speak(style, "s01", seed, 2), scene, seed)


@pytest.mark.parametrize("name", ["emodb", "ravdess"])
def test_what_surrounds_real_speech_is_cut(real_corpus, name):
    for seed, clip in enumerate(sample_of(real_corpus(name), 12)):
        assert_only_the_speech_stays(clip, SURROUNDINGS[seed % len(SURROUNDINGS)], seed)


def test_a_beep_in_a_short_pause_goes_and_the_pause_stays():
    clip, gap = speak("anger", "s01", 1, 1.5), np.zeros(RATE // 5)
    beep = 5 * tones(1000)[: RATE // 4]
    kept = preprocess(np.concatenate([clip, gap, beep, gap, clip]).astype(np.float32), CUT)
    assert energy(kept) == pytest.approx(2 * energy(clip), rel=0.05)
    assert len(kept) > 2 * len(clip) + RATE // 10


@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("name", NOT_SPEECH)
def test_tones_and_music_are_no_voice(name, noise):
    sound = NOT_SPEECH[name] + np.random.default_rng(0).normal(0, noise, len(NOT_SPEECH[name]))
    assert not speech.detect(sound.astype(np.float32)).voice.any()


def test_screams_are_speech(real_corpus):
    """Silero alone gives these a chance near zero."""
    files = sorted(real_corpus("ravdess").rglob("03-01-06-02-*-06.*"))
    assert len(files) == 4
    for clip in map(recordings.read, files):
        assert energy(preprocess(np.pad(clip, RATE), CUT)) > 0.98 * energy(clip)
        assert speech.detect(clip).voice.sum() > 40


def whispered(clip, chance):
    """The vocal tract's filter, by linear prediction, excited by noise in place of the voice."""
    clip, window = lfilter([1, -0.97], 1, clip), np.hanning(400)
    made = np.zeros(len(clip))
    for at in range(0, len(clip) - 400, 160):
        frame = clip[at : at + 400] * window
        lags = np.correlate(frame, frame, "full")[399:418] + np.eye(19)[0] * 1e-9
        weights = solve_toeplitz(lags[:-1], lags[1:])
        gain = np.sqrt(max(lags[0] - weights @ lags[1:], 0) / 400)
        made[at : at + 400] += window * lfilter([gain], [1, *-weights], chance.normal(size=400))
    return made.astype(np.float32)


def test_whispering_is_speech(real_corpus):
    for clip in sample_of(real_corpus("emodb"), 6):
        whisper = whispered(clip, np.random.default_rng(0))
        found = speech.detect(whisper)
        assert found.voice.any()
        assert energy(speech.cut(whisper, found.kept)) > 0.9 * energy(whisper)


def test_a_clip_without_speech_stays_whole():
    keys = NOT_SPEECH["keys"][: -RATE // 10].astype(np.float32)
    assert len(preprocess(keys, CUT)) > len(keys) - RATE // 100


def test_a_labelled_clip_without_speech_is_kept_and_noted(tmp_path):
    write_wav(tmp_path / "anger" / "voice.wav", speak("anger", "s01", 1))
    write_wav(tmp_path / "other" / "keys.wav", NOT_SPEECH["keys"])
    findings = check(Source("custom", str(tmp_path)))
    assert sorted(findings.clips["id"]) == ["keys", "voice"]
    assert "No speech was detected in 1 clip(s), which are kept whole: keys." in findings.notes


def test_without_trimming_nothing_is_cut():
    scene = scenes.beep_before(speak("anger", "s01", 1), np.random.default_rng(0)).astype("f4")
    np.testing.assert_array_equal(Preprocessed(AudioSettings(False, False))(scene), scene)


def test_training_cuts_as_prediction_does_also_from_the_cache():
    scene = scenes.door_after(speak("neutral", "s02", 1), np.random.default_rng(0)).astype("f4")
    for _ in range(2):
        np.testing.assert_array_equal(Preprocessed(CUT)(scene), preprocess(scene, CUT))


def test_a_long_pause_leaves_no_gap_behind():
    clip = speak("neutral", "s01", 1, 2)
    paused = scenes.long_pause(clip, np.random.default_rng(0)).astype(np.float32)
    assert abs(len(preprocess(paused, CUT)) - len(preprocess(clip, CUT))) < 0.05 * RATE
