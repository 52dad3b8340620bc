import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import opensmile
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from ser.features import egemaps, is10, mfcc

SETS = [(is10.Group(), "IS10", 1582), (egemaps.Group(), "eGeMAPSv02", 88)]
each_set = pytest.mark.parametrize(("group", "name", "width"), SETS, ids=["is10", "egemaps"])
each_group = pytest.mark.parametrize("group", [s[0] for s in SETS], ids=["is10", "egemaps"])


def voice(length=16_000, pitch=140):
    time = np.arange(length) / 16_000
    phase = 2 * np.pi * pitch * (time + 0.2 * time**2)
    samples = sum(np.sin(k * phase) / k for k in range(1, 12)) * np.sin(7 * time) ** 2
    return (0.3 * samples + np.random.default_rng(0).normal(0, 0.003, length)).astype(np.float32)


def assert_equals_opensmile(group, name, paths):
    reference, extract = opensmile.Smile(opensmile.FeatureSet[name]), group.load()
    assert group.columns() == reference.feature_names
    for path in paths:
        values = extract(soundfile.read(path, dtype="float32")[0])
        np.testing.assert_array_equal(values, reference.process_file(str(path)).to_numpy()[0])


def run_python(code, **variables):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", code], check=True, cwd=root, env=os.environ | variables)


@each_set
def test_values_equal_opensmiles_own(group, name, width, tmp_path):
    soundfile.write(tmp_path / "voice.wav", voice(), 16_000)
    assert len(group.columns()) == width
    assert_equals_opensmile(group, name, [tmp_path / "voice.wav"])


@each_set
def test_values_equal_opensmiles_own_on_real_speech(group, name, width, real_corpus):
    assert_equals_opensmile(group, name, sorted(real_corpus("emodb").rglob("*.wav"))[::100])


def test_mfcc_is_a_slice_of_is10():
    group, whole = mfcc.Group(), is10.Group()
    assert group.whole() == whole.whole()
    assert len(group.columns()) == 630
    named = dict(zip(whole.columns(), whole.load()(voice()), strict=True))
    np.testing.assert_array_equal(group.load()(voice()), [named[c] for c in group.columns()])


@each_group
@pytest.mark.parametrize("peak", [1, 4])
def test_loud_samples_do_not_wrap_round(group, peak):
    samples = voice() - voice().min()
    samples /= samples.max()
    highest = np.minimum(samples, 32_767 / 32_768)
    reference = opensmile.Smile(opensmile.FeatureSet[group.feature_set])
    np.testing.assert_array_equal(group.load()(samples * peak), reference(highest, 16_000).ravel())


@each_group
@given(length=st.integers(1, 4000), level=st.sampled_from([0, 1e-6, 1, 1e4]), gap=st.booleans())
def test_any_clip_gives_finite_values(group, length, level, gap):
    samples = voice(length) * level
    values = group.load()(np.pad(samples, 1500) if gap else samples)
    assert (values.shape, values.dtype) == ((len(group.columns()),), np.float32)
    assert np.isfinite(values).all()


@each_group
def test_a_clip_leaves_nothing_behind_for_the_next(group):
    extract, clips = group.load(), [voice(9000, 300), voice(2000) * 0, voice(5000, 90) / 100]
    np.testing.assert_array_equal(list(map(extract, clips)), [group.load()(c) for c in clips])


@each_group
def test_threads_give_the_same_values(group):
    extract, clips = group.load(), [voice(4000 + 300 * i, 100 + 10 * i) for i in range(16)]
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(extract, clips)), list(map(extract, clips)))


def test_it_runs_when_installed_under_a_path_with_a_space_and_an_accent(tmp_path):
    packages = tmp_path / "mon café 日本"
    shutil.copytree(Path(opensmile.__file__).parent, packages / "opensmile")
    np.save(tmp_path / "voice.npy", voice())
    run_python(
        f"""
import numpy, opensmile
from ser.features import egemaps, is10
assert "café" in opensmile.__file__
samples = numpy.load({str(tmp_path / "voice.npy")!r})
values = [module.Group().load()(samples) for module in (is10, egemaps)]
numpy.save({str(tmp_path / "values.npy")!r}, numpy.concatenate(values))
""",
        PYTHONPATH=str(packages),
    )
    expected = np.concatenate([group.load()(voice()) for group, _, _ in SETS])
    np.testing.assert_array_equal(np.load(tmp_path / "values.npy"), expected)


def test_importing_the_groups_loads_no_heavy_library():
    run_python("""
import sys
from ser.features import egemaps, frames, is10, mfcc, mfcc_stats, soundnet, vggish
assert not {"opensmile", "librosa", "scipy", "pandas", "torch", "tensorflow"} & set(sys.modules)
""")
