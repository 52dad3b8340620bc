import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from ser.errors import SerError
from ser.features import soundnet
from ser.features.soundnet import Group
from tests.made_weights import SOUNDNET, make_soundnet, served, soundnet_modules


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return make_soundnet(tmp_path_factory.mktemp("poids é") / "soundnet8_final.t7")


@pytest.fixture(scope="module")
def extract(weights):
    return Group(str(weights)).load()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that stands for the authors' web site."""
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    with served(tmp_path) as address:
        monkeypatch.setattr(soundnet, "URL", f"{address}/models.zip")
        yield tmp_path


def noise(length, level=0.1):
    return np.random.default_rng(length).normal(0, level, length).astype(np.float32)


def run_module(kind, fields, values):
    """One Torch7 module on (time, channels), from its definition."""
    if kind.endswith("Convolution"):
        padded = np.pad(values, ((fields["padH"],) * 2, (0, 0)))
        windows = sliding_window_view(padded, fields["kH"], axis=0)[:: fields["dH"]]
        return np.einsum("tik,oik->to", windows, fields["weight"][..., 0]) + fields["bias"]
    if kind.endswith("BatchNormalization"):
        scores = (values - fields["running_mean"]) / np.sqrt(fields["running_var"] + fields["eps"])
        return scores * fields["weight"] + fields["bias"]
    if kind.endswith("MaxPooling"):
        return sliding_window_view(values, fields["kH"], axis=0)[:: fields["dH"]].max(axis=2)
    return np.maximum(values, 0)


@pytest.mark.parametrize(("layer", "module", "width"), [("pool5", 18, 256), ("conv7", 24, 1024)])
def test_values_equal_a_numpy_run_of_the_authors_modules(weights, layer, module, width):
    samples = noise(40_000)
    values = 256 * soxr.resample(samples.astype(np.float64), 16_000, 22_050)[:, None]
    for kind, fields in soundnet_modules()[:module]:
        values = run_module(kind, fields, values)

    group = Group(str(weights), layer)
    assert len(group.columns()) == width
    assert (values > 0).mean() > 0.3
    np.testing.assert_allclose(group.load()(samples), values.mean(axis=0), rtol=1e-3, atol=1e-3)


@given(st.integers(1, 8000), st.sampled_from([0, 1e-6, 0.1, 1e4]))
def test_any_clip_gives_finite_values(extract, length, level):
    values = extract(noise(length, level))
    assert (values.shape, values.dtype) == ((1024,), np.float32)
    assert np.isfinite(values).all()


def test_threads_give_the_same_values(extract):
    clips = [noise(8000 + 1000 * index) for index in range(8)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(extract, clips)), list(map(extract, clips)), 1e-4)


def test_record_follows_the_weights_and_layer_but_not_the_path(weights, tmp_path):
    record = Group(str(weights)).record()
    assert Group(str(make_soundnet(tmp_path / "copy.t7"))).record() == record
    assert Group(str(make_soundnet(tmp_path / "copy.t7", seed=1))).record() != record
    assert Group(str(weights), "pool5").record() != record


DAMAGE = {
    "missing": lambda path, whole: None,
    "folder": lambda path, whole: path.mkdir(),
    "empty": lambda path, whole: path.write_bytes(b""),
    "zeroed": lambda path, whole: path.write_bytes(bytes(1000)),
    "web page": lambda path, whole: path.write_text("<html>Not found</html>"),
    "cut in half": lambda path, whole: path.write_bytes(whole[: len(whole) // 2]),
    "cut near the end": lambda path, whole: path.write_bytes(whole[:-100]),
    "five layers": lambda path, whole: make_soundnet(path, layers=SOUNDNET[:4]),
    "other widths": lambda path, whole: make_soundnet(path, layers=[(8, 4, 2, None)] * 7),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_bad_weights_are_refused_by_name(weights, tmp_path, damage):
    DAMAGE[damage](tmp_path / "bad.t7", weights.read_bytes())
    with pytest.raises(SerError, match=r"bad\.t7.*features\.soundnet\.weights"):
        Group(str(tmp_path / "bad.t7")).record()


def test_weights_are_downloaded_once(weights, site):
    with zipfile.ZipFile(site / "models.zip", "w") as archive:
        archive.writestr("soundnet_models_public/soundnet5_final.t7", "the other network")
        archive.write(weights, "soundnet_models_public/soundnet8_final.t7")
    assert Group().record() == Group(str(weights)).record()
    (site / "models.zip").unlink()
    assert Group().load()(noise(8000)).shape == (1024,)


@pytest.mark.parametrize("content", [None, b"<html>Moved</html>"])
def test_a_failed_download_says_what_to_do(site, content):
    if content:
        (site / "models.zip").write_bytes(content)
    with pytest.raises(SerError, match=r"Cannot download.*features\.soundnet\.weights"):
        Group().record()
