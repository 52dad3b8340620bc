import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from ser.features import frames, mfcc_stats

RATE = 16_000
TIME = np.arange(RATE // 2) / RATE
NOISE = np.random.default_rng(0).normal(0, 0.1, 3 * RATE).astype(np.float32)


def described(samples):
    group = frames.Group()
    return dict(zip(group.columns(), group.load()(samples.astype(np.float32)).T, strict=True))


def sine(frequency, amplitude=0.5):
    return amplitude * np.sin(2 * np.pi * frequency * TIME + 0.1)


def librosa_magnitudes(samples):
    # librosa centres the 400 samples in the 512 that it transforms.
    padded = np.pad(samples, 56)
    return np.abs(librosa.stft(padded, n_fft=512, win_length=400, hop_length=160, center=False))


def librosa_mfcc(samples, count):
    mel = librosa.feature.melspectrogram(S=librosa_magnitudes(samples) ** 2, sr=RATE, n_mels=40)
    return librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=count)


def test_a_sine_has_its_known_values():
    expected = {
        "zero_crossing_rate": (2 * 1000 / RATE, 0.003),
        "log_energy": (10 * np.log10(0.5**2 / 2), 0.01),
        "energy_entropy": (np.log2(10), 0.001),
        "spectral_centroid": (1000, 2),
        "spectral_spread": (0, 60),
        "spectral_entropy": (0, 0.001),
        "spectral_flux": (0, 0.001),
        "spectral_roll_off": (1000, 32),
        "harmonic_ratio": (1, 0.001),
    }
    values = described(sine(1000))
    for name, (value, tolerance) in expected.items():
        np.testing.assert_allclose(values[name][:-2], value, atol=tolerance, err_msg=name)


def test_white_noise_is_flat_and_unvoiced():
    values = described(NOISE)
    assert values["zero_crossing_rate"].mean() == pytest.approx(0.5, abs=0.01)
    assert values["spectral_centroid"].mean() == pytest.approx(4000, rel=0.02)
    assert values["spectral_spread"].mean() == pytest.approx(8000 / 12**0.5, rel=0.02)
    assert values["spectral_entropy"].mean() == pytest.approx(np.log2(10), rel=0.03)
    assert values["harmonic_ratio"].max() < 0.35
    assert not values["pitch"].any()


@pytest.mark.parametrize("offset", [0, 0.3])
def test_silence_and_faint_noise_have_no_pitch_even_off_zero(offset):
    assert not described(np.zeros(RATE) + offset)["pitch"].any()
    assert not described(NOISE / 100 + offset)["pitch"].any()


def test_rumble_under_hiss_has_no_pitch():
    assert not described(sine(20, 0.1) + NOISE[: len(TIME)] / 20)["pitch"].any()


def test_a_click_has_no_energy_entropy():
    assert described(np.eye(1, 400, 100)[0])["energy_entropy"] == pytest.approx([0])


@pytest.mark.parametrize(("frequency", "note"), [(1760, "A"), (2093, "C"), (1480, "F#")])
def test_a_note_fills_its_chroma_bin(frequency, note):
    values = described(sine(frequency))
    assert max(frames.NOTES, key=lambda name: values[f"chroma_{name}"].mean()) == note


@given(
    st.floats(62, 600),
    st.sampled_from([(1,), (1, 0.5, 0.3, 0.2), (0, 1, 1, 1, 1), (0.4, 1, 0.3, 0.2)]),
)
def test_pitch_is_the_fundamental_even_where_that_is_weak_or_missing(pitch, harmonics):
    voice = sum(sine(pitch * k, 0.2 * level) for k, level in enumerate(harmonics, start=1))
    found = described(voice + NOISE[: len(voice)] / 20)["pitch"]
    np.testing.assert_allclose(found[:-2], pitch, rtol=0.01)


def test_pitch_agrees_with_opensmile_on_real_speech(real_corpus):
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, "lld")
    column, pairs = smile.feature_names.index("F0semitoneFrom27.5Hz_sma3nz"), []
    for path in sorted(real_corpus("emodb").rglob("*.wav"))[::40]:
        samples, _ = soundfile.read(path, dtype="float32")
        # openSMILE's frames are longer, so their middles come later.
        pairs += zip(smile(samples, RATE)[0, column], described(samples)["pitch"][1:], strict=False)
    semitones, pitch = np.array(pairs).T
    assert np.mean((semitones > 0) == (pitch > 0)) > 0.85
    voiced = (semitones > 0) & (pitch > 0)
    assert np.mean(np.abs(12 * np.log2(pitch[voiced] / 27.5) - semitones[voiced]) < 3) > 0.93


def test_spectral_values_equal_librosas():
    samples = NOISE * np.linspace(0, 1, len(NOISE), dtype=np.float32) + np.tile(sine(440, 0.1), 6)
    values, magnitude = described(samples), librosa_magnitudes(samples)
    feature, power = librosa.feature, magnitude**2
    chroma = feature.chroma_stft(S=power, sr=RATE, tuning=0, norm=1, octwidth=None)
    shares = magnitude / magnitude.sum(axis=0)
    expected = {
        "spectral_centroid": feature.spectral_centroid(S=magnitude, sr=RATE)[0],
        "spectral_spread": feature.spectral_bandwidth(S=magnitude, sr=RATE)[0],
        "spectral_roll_off": feature.spectral_rolloff(S=power, sr=RATE, roll_percent=0.9)[0],
        "spectral_flux": np.r_[0, np.linalg.norm(np.diff(shares), axis=0)],
        "chroma_deviation": chroma.std(axis=0),
        **{f"mfcc_{index}": row for index, row in enumerate(librosa_mfcc(samples, 13))},
        **{f"chroma_{note}": row for note, row in zip(frames.NOTES, chroma, strict=True)},
    }
    for name, row in expected.items():
        np.testing.assert_allclose(values[name], row, rtol=1e-3, atol=1e-3, err_msg=name)


def test_a_frame_does_not_depend_on_where_it_lies_in_a_clip():
    extract = frames.Group().load()
    whole, tail = extract(NOISE), extract(NOISE[160 * 100 :])
    np.testing.assert_allclose(tail[1:], whole[101:], rtol=1e-4, atol=1e-4)


def test_stored_filter_banks_give_the_same_values(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    runs = []
    for _ in range(2):
        frames._filter_banks.cache_clear()
        runs.append(frames.Group().load()(NOISE))
    np.testing.assert_array_equal(*runs)


@pytest.mark.parametrize("window", [4, 9])
def test_mfcc_statistics_are_those_of_the_frames_around(window):
    cepstra, values = librosa_mfcc(NOISE, 20), mfcc_stats.Group(window).load()(NOISE)
    for frame in (10, 256, 280):
        near = cepstra[:, frame - window // 2 :][:, :window]
        expected = np.r_[near.mean(axis=1), near.var(axis=1), near.max(axis=1)]
        np.testing.assert_allclose(values[frame], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("group", "width"), [(frames.Group(), 36), (mfcc_stats.Group(), 60)])
@given(length=st.integers(1, 9000), level=st.sampled_from([0, 1e-20, 1, 1e5]), gap=st.booleans())
def test_any_clip_gives_a_finite_row_every_10_ms(group, width, length, level, gap):
    samples = np.pad(NOISE[:length] * level, 900 * gap)
    values = group.load()(samples)
    assert len(group.columns()) == width
    assert values.shape == (max(1, (len(samples) - 240) // 160), width)
    assert values.dtype == np.float32
    assert np.isfinite(values).all()
