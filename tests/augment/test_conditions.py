"""Trimming, levelling, training's degraded copies and the robustness table's conditions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from ser.audio.settings import AudioSettings
from ser.augment.conditions import CONDITIONS
from ser.augment.degradation import Degraded
from ser.corpora.synthetic import speak
from ser.errors import SerError
from ser.experiments.robustness import robustness
from tests.projects import Project, only
from tests.recordings import preprocess

BOTH, NEITHER = AudioSettings(True, True), AudioSettings(False, False)
CLIP = speak("happiness", 1, 1, 1.5)


@given(st.floats(-60, 20), st.integers(800, 40_000), st.integers(800, 40_000))
def test_gain_and_added_silence_change_nothing(decibels, before, after):
    changed = np.pad(CLIP * np.float32(10 ** (decibels / 20)), (before, after))
    np.testing.assert_allclose(
        preprocess(changed, BOTH), preprocess(np.pad(CLIP, 800), BOTH), atol=1e-6
    )


def test_the_speech_and_its_pauses_stay():
    phrase = np.r_[CLIP, np.zeros(8000, np.float32), CLIP]
    kept = preprocess(np.pad(phrase, 16_000), AudioSettings(True, False))
    assert abs(len(kept) - len(phrase)) < 1600
    assert (kept**2).sum() == pytest.approx((phrase**2).sum(), rel=1e-3)
    np.testing.assert_array_equal(preprocess(phrase, NEITHER), phrase)


@given(st.integers(1600, 4000), st.integers(0, 1599), st.sampled_from([1e-9, 1.0, 1e6]))
def test_even_a_lone_click_gives_finite_audio(length, place, height):
    click = np.zeros(length, np.float32)
    click[place] = height
    for prepare in (Degraded(BOTH, 0, copy) for copy in range(3)):
        assert prepare(click).size and np.isfinite(prepare(click)).all()


def test_copies_follow_from_the_audio_and_the_seed():
    made = [Degraded(BOTH, seed, copy)(CLIP).tobytes() for seed in (0, 1) for copy in (0, 1)]
    assert len({*made, preprocess(CLIP, BOTH).tobytes()}) == 5
    assert Degraded(BOTH, 0, 0)(CLIP.copy()).tobytes() == made[0]


def changed(word, clip=CLIP):
    return next(change for name, change in CONDITIONS.items() if word in name)(clip)


def test_the_conditions_are_what_their_names_say():
    for word in ("noise", "hum"):
        assert 20 * np.log10(CLIP.std() / (changed(word) - CLIP).std()) == pytest.approx(
            15, abs=0.1
        )
    np.testing.assert_allclose(changed("quieter")[16_000:-16_000], CLIP / 10, atol=2e-5)
    assert np.abs(changed("Clipped")).max() == pytest.approx(np.abs(CLIP).max() / 4)
    white = np.random.default_rng(0).normal(0, 0.1, 32_000).astype(np.float32)
    hertz, power = welch(changed("Telephone", white), 16_000, nperseg=512)
    assert power[(hertz > 0) & (hertz < 100) | (hertz > 4600)].max() < power.max() / 100
    echo = changed("office", np.eye(1, 100, dtype=np.float32)[0])
    decay = 10 * np.log10(np.cumsum(echo[::-1] ** 2)[::-1] / (echo**2).sum() + 1e-30)
    assert 0.3 < 3 * (np.argmax(decay < -25) - np.argmax(decay < -5)) / 16_000 < 0.7


def test_the_table_starts_from_the_pipelines_own_score(tmp_path):
    from ser.corpora.synthetic import generate

    generate(tmp_path / "audio", 4, 1)
    project = Project(tmp_path, only("best") | {"corpus.path": tmp_path / "audio"}).run()
    text = robustness(project.data, "best", tmp_path / "table.md")
    rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines()[6:]]
    assert "synthetic" in text.splitlines()[0]
    assert [row[1] for row in rows] == ["As recorded", *CONDITIONS]
    assert float(rows[0][3]) == pytest.approx(100 * project.summary()["best"]["uar"], abs=0.06)
    scenes = [row for row in rows if row[1].startswith(("A beep", "A door", "Said", "Ringing"))]
    assert len(scenes) == 4 and all(float(row[4]) < 15 for row in scenes)
    chosen = robustness(project.data, "best", tmp_path / "table.md", only=["mains"]).splitlines()
    assert [[cell.strip() for cell in line.split("|")] for line in chosen[6:]] == [rows[0], rows[7]]
    with pytest.raises(SerError, match=r"(?s)'thunder'.*Mains hum"):
        robustness(project.data, "best", tmp_path / "table.md", only=["thunder"])


@pytest.mark.parametrize("offset", [0.003, -0.2])
def test_a_dc_offset_does_not_stop_trimming(offset):
    padded = np.pad(CLIP, 32_000)
    np.testing.assert_allclose(
        preprocess(padded + offset, BOTH), preprocess(padded, BOTH), atol=1e-5
    )
