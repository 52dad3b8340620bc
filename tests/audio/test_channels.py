"""Which recordings have their channels labelled apart, and what is left of their crosstalk."""

import io

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from ser.audio import RATE, decoding, separation, sources
from ser.augment import scenes
from tests import recordings
from tests.stereo import call, late, sides


def apart(tracks, wanted=()):
    with sources.opened(tracks, RATE) as read:
        return separation.apart(read, len(tracks), wanted)


def level():
    return sides() / sides().std(axis=1, keepdims=True) / 20


def room():
    """Each voice is 5 dB louder and 1 ms earlier on its own side, with as much reverberation."""
    random, fading = np.random.default_rng(0), np.exp(-np.arange(4000) / 800) / 30
    direct = level() + 0.56 * late(level()[::-1], 0.001)
    tails = random.standard_normal((2, 2, 4000)) * fading
    echoes = fftconvolve(level()[:, None], tails, axes=2).sum(axis=0)
    return direct + echoes[:, : direct.shape[1]]


def on_hold():
    """Music and one voice fill all that the first excerpt holds."""
    music = scenes.ringing_and_music(sides()[0, : 2 * RATE], np.random.default_rng(0))[-4 * RATE :]
    return np.hstack([np.tile(music, (2, 4)), sides() * [[1], [0]], call()])


def film():
    channels = np.zeros((6, sides().shape[1]))
    channels[2], channels[0, : 3 * RATE] = sides()[0], sides()[1, : 3 * RATE]
    return channels


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (sides, [1, 2]),
        (lambda: call(-0.03, 0.4), [1, 2]),
        (lambda: level() + 0.316 * level()[::-1], [1, 2]),
        (lambda: np.stack([sides()[0], late(sides()[1], -1.3)]), [1, 2]),
        (on_hold, [1, 2]),
        (lambda: call()[[0, 0, 1]], [1, 3]),
        (room, None),
        (lambda: room() * [[1], [0.2]], None),
        (lambda: np.stack([call()[0], -late(call()[0], 0.03)]), None),
        (lambda: sides() * [[1], [0]], None),
        (lambda: np.stack([sides()[0], 0.3 * late(sides()[0], 0.3)]), None),
        (film, None),
    ],
)
def test_only_different_speakers_are_kept_apart(make, expected):
    found = apart(make())
    assert (found and found.channels) == expected


def test_crosstalk_goes_and_a_soft_turn_under_a_loud_one_stays():
    heard, spoken = np.hstack([call()] * 3), np.hstack([sides()] * 3)
    cleaned = np.hstack(list(apart(heard).blocks()))
    before, after = (np.square(each - spoken).sum(axis=1) for each in (heard, cleaned))
    assert after[1] < before[1] / 30
    assert (after < np.square(spoken).sum(axis=1) / 100).all()


def test_an_echo_that_no_filter_fits_is_muted():
    """A codec keeps the harmonics of a voice, but not its waveform."""
    wobble = np.arange(sides().shape[1]) + 40 * np.sin(np.arange(sides().shape[1]) / 1500)
    echo = [np.interp(wobble, np.arange(len(row)), row) for row in late(level()[::-1], 0.1)]
    cleaned = np.hstack(list(apart(level() + 0.1 * np.array(echo)).blocks()))
    assert not cleaned[1, : round(1.3 * RATE)].any()
    assert np.corrcoef(cleaned[1], level()[1])[0, 1] > 0.97


def test_channels_of_one_sound_are_left_whole_when_asked_for():
    tracks = (sides()[[0, 0]] * [[1], [0.5]]).astype("f4")
    assert np.array_equal(np.hstack(list(apart(tracks, [1, 2]).blocks())), tracks)


def test_all_channels_at_once_are_each_as_it_is_alone(tmp_path):
    soundfile.write(path := tmp_path / "call.wav", call().T, 8000)
    together = np.concatenate(list(decoding.stream(path, channel=decoding.ALL)))
    assert np.array_equal(together[:, 1], decoding.whole_clip(path, [], channel=2))


def test_a_file_that_starts_in_mono_stays_its_mix(tmp_path):
    parts = [io.BytesIO(), io.BytesIO()]
    for part, samples in zip(parts, [call()[0], call().T], strict=True):
        soundfile.write(part, samples, RATE, format="OGG")
    (path := tmp_path / "joined.ogg").write_bytes(b"".join(part.getvalue() for part in parts))
    together = np.concatenate(list(decoding.stream(path, channel=decoding.ALL)))
    assert np.array_equal(together, recordings.read(path))
