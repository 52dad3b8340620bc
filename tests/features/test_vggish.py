import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.errors import SerError
from ser.features.vggish import Group
from tests.made_weights import make_vggish, served

needs_extra = pytest.mark.skipif(not find_spec("tensorflow_hub"), reason="needs the vggish extra")
PUBLISHED = os.environ.get("SER_VGGISH")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_vggish(tmp_path_factory.mktemp("modèle é"))


@pytest.fixture(scope="module")
def extract(folder):
    return Group(str(folder)).load()


@pytest.fixture(scope="module")
def model(folder):
    import tensorflow as tf

    return tf.saved_model.load(str(folder))


def swelling_noise(length, level=0.1):
    noise = np.random.default_rng(length).normal(0, level, length)
    return (noise * np.linspace(0, 1, length)).astype(np.float32)


@needs_extra
@pytest.mark.parametrize("patches", [1, 3, 32, 33, 70])
def test_values_are_the_mean_of_the_models_patches(extract, model, patches):
    samples = swelling_noise(15_360 * patches + 240)
    embeddings = model(samples).numpy()
    assert embeddings.shape == (patches, len(Group().columns()))
    np.testing.assert_allclose(extract(samples), embeddings.mean(axis=0), atol=1e-5)


@needs_extra
def test_the_end_of_a_clip_counts(extract, model):
    samples = swelling_noise(30_000)
    both = np.concatenate([model(samples[:15_600]), model(samples[-15_600:])])
    np.testing.assert_allclose(extract(samples), both.mean(axis=0), atol=1e-5)


@needs_extra
@given(st.integers(1, 40_000), st.sampled_from([0, 1e-6, 0.1, 1e4]))
def test_any_clip_gives_finite_values(extract, length, level):
    values = extract(swelling_noise(length, level))
    assert (values.shape, values.dtype) == ((128,), np.float32)
    assert np.isfinite(values).all()


@needs_extra
def test_threads_give_the_same_values(extract):
    clips = [swelling_noise(10_000 * count) for count in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(extract, clips)), list(map(extract, clips)))


@needs_extra
def test_weights_changed_in_place_change_the_record_and_values(folder, tmp_path):
    group, samples = Group(str(shutil.copytree(folder, tmp_path / "copy"))), swelling_noise(20_000)
    record, values = group.record(), group.load()(samples)
    assert record == Group(str(folder)).record()
    make_vggish(tmp_path / "copy", seed=1)
    assert group.record() != record
    assert not np.allclose(group.load()(samples), values)


@needs_extra
def test_a_handle_is_downloaded_once(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "cache"))
    shutil.make_archive(tmp_path / "vggish", "gztar", folder)
    (tmp_path / "page").write_text("<html>Moved</html>")
    with served(tmp_path) as address:
        group = Group(f"{address}/vggish.tar.gz")
        assert group.record() == Group(str(folder)).record()
        (tmp_path / "vggish.tar.gz").unlink()
        assert group.load()(swelling_noise(20_000)).shape == (128,)
        for name in ("absent", "page"):
            with pytest.raises(SerError, match=r"Cannot get VGGish.*features\.vggish\.model"):
                Group(f"{address}/{name}").record()


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


DAMAGE = {
    "missing": shutil.rmtree,
    "no graph": lambda copy: (copy / "saved_model.pb").unlink(),
    "empty graph": lambda copy: (copy / "saved_model.pb").write_bytes(b""),
    "cut graph": lambda copy: halve(copy / "saved_model.pb"),
    "no weights": lambda copy: shutil.rmtree(copy / "variables"),
    "cut weights": lambda copy: halve(next(copy.glob("variables/*.data-*"))),
    "cut index": lambda copy: halve(copy / "variables" / "variables.index"),
    "another model": lambda copy: make_vggish(copy, width=10),
}


@needs_extra
@pytest.mark.parametrize("damage", DAMAGE)
def test_bad_weights_are_refused_by_name(folder, tmp_path, damage):
    DAMAGE[damage](shutil.copytree(folder, tmp_path / "broken"))
    with pytest.raises(SerError, match=r"(?s)broken.*features\.vggish\.model"):
        Group(str(tmp_path / "broken")).record()


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(SerError, match=r"pip install.*\[vggish\]"):
        Group(str(tmp_path)).record()


@needs_extra
@pytest.mark.skipif(not PUBLISHED, reason="needs the published VGGish folder in $SER_VGGISH")
def test_published_weights_pass_their_authors_sine_check():
    # The three whole patches of the authors' 3 s.
    sine = np.sin(2 * np.pi * 1000 * np.arange(3 * 15_360 + 240) / 16_000).astype(np.float32)
    values = Group(PUBLISHED).load()(sine)
    np.testing.assert_allclose([values.mean(), values.std()], [0.000657, 0.343], rtol=0.1)
