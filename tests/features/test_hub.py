"""Whisper by name, from a hub on this machine."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub import constants, hf_hub_download

from ser.corpora.synthetic import speak
from ser.errors import SerError
from ser.features import digests, whisper
from tests.mock_hub import mock_hub, saved_as
from tests.projects import tiny_whisper

OLD, NEW = "a" * 40, "b" * 40
SMALL = "973afd24965f72e36ca33b3055d56a652f456b4d"
CLIP = speak("anger", 1, 1)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return [tiny_whisper(tmp_path_factory.mktemp("whisper"), seed) for seed in (0, 1)]


@pytest.fixture
def hub(tmp_path):
    with mock_hub(tmp_path) as server:
        yield server


def values(model):
    return whisper.Group(str(model), "float32").load()(CLIP)


@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_each_form_of_weights_is_downloaded_once(hub, models, tmp_path, weights, sharded):
    hub.push("lab/model", saved_as(models[0], tmp_path / "model", weights, sharded), OLD)
    np.testing.assert_array_equal(values("lab/model"), values(models[0]))
    assert not any("00003-of" in file for file in hub.downloaded())
    for offline in (False, True):
        hub.restart(offline=offline)
        np.testing.assert_array_equal(values("lab/model"), values(models[0]))
        assert not hub.requests


def test_an_interrupted_sharded_download_is_completed(hub, models, tmp_path):
    hub.push("lab/model", saved_as(models[0], tmp_path / "model", "model.safetensors", True), OLD)
    for file in ("config.json", "model.safetensors.index.json", "model-00001-of-00003.safetensors"):
        hf_hub_download("lab/model", file)
    np.testing.assert_array_equal(values("lab/model"), values(models[0]))


def test_a_pickle_runs_no_code(hub, models, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = saved_as(models[0], tmp_path / "model", "pytorch_model.bin", False)
    torch.save({"weights": Trap()}, folder / "pytorch_model.bin")
    hub.push("lab/model", folder, OLD)
    with pytest.raises(SerError, match="not safe to load"):
        values("lab/model")
    with pytest.raises(SerError, match="only as a pickle.*save_pretrained"):  # noqa: RUF043
        values(folder)
    assert not (tmp_path / "ran").exists()


def test_the_default_model_ignores_what_was_pushed_later(hub, models):
    hub.push("openai/whisper-small", models[0], SMALL)
    hub.push("openai/whisper-small", models[1], NEW)
    np.testing.assert_array_equal(values("openai/whisper-small@main"), values(models[1]))
    np.testing.assert_array_equal(values(whisper.Group().model), values(models[0]))


def test_a_revision_is_a_commit_tag_or_branch(hub, models):
    hub.push("lab/model", models[0], OLD, tag="v1")
    hub.push("lab/model", models[1], NEW)
    for name, folder in {f"@{OLD}": models[0], "@v1": models[0], "": models[1]}.items():
        np.testing.assert_array_equal(values(f"lab/model{name}"), values(folder))


def test_offline_the_default_name_takes_another_cached_commit_and_says_so(hub, models, capsys):
    hub.push("openai/whisper-small", models[0], OLD)
    values("openai/whisper-small@main")
    hub.restart(offline=True)
    np.testing.assert_array_equal(values("openai/whisper-small"), values(models[0]))
    assert f"Using the cached openai/whisper-small@{OLD}" in capsys.readouterr().err
    with pytest.raises(SerError, match="HF_HUB_OFFLINE"):
        values(f"openai/whisper-small@{SMALL}")


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("lab/absent", None, "Correct the name"),
        ("lab/model/of/mine", None, "Correct the name"),
        ("lab/model@v9", None, "no revision v9"),
        ("lab/model", "gated", "accept its terms"),
        ("lab/model", "down", "503"),
        ("lab/model", "hangs up", "disconnected"),
        ("lab/model", "stalls", "timed out"),
        ("lab/model", "garbles", "decompressing"),
        ("lab/model", "flips a byte", "arrived damaged"),
    ],
)
def test_a_failed_download_is_a_message_and_the_next_one_works(
    hub, models, monkeypatch, name, fault, message
):
    hub.push("lab/model", models[0], OLD)
    hub.fault = fault
    with monkeypatch.context() as patch:
        if fault == "stalls":
            hf_hub_download("lab/model", "config.json")
            patch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.02)
        with pytest.raises(SerError, match=rf"features\.whisper\.model: {name} .*{message}"):
            values(name)
    hub.fault = None
    np.testing.assert_array_equal(values("lab/model"), values(models[0]))


@pytest.mark.parametrize(
    "index", ["{", '{"weight_map": []}', '{"weight_map": {"encoder.x": "../other.safetensors"}}']
)
def test_a_bad_index_is_named(models, tmp_path, index):
    folder = saved_as(models[0], tmp_path / "model", "model.safetensors", True)
    (folder / "model.safetensors.index.json").write_text(index)
    with pytest.raises(SerError, match=r"model\.safetensors\.index\.json"):
        values(folder)


def test_a_new_process_hashes_weights_only_if_they_changed(models, tmp_path):
    weights = shutil.copy(models[0] / "model.safetensors", tmp_path)
    script = (
        "import hashlib, pathlib, sys; hashlib.file_digest = None\n"
        "from ser.features.digests import weights_digest\n"
        "print(weights_digest(pathlib.Path(sys.argv[1])))"
    )
    shutil.copy(models[0] / "config.json", tmp_path)
    (first,) = whisper.Group(str(tmp_path)).record()["weights"]
    assert (
        subprocess.check_output([sys.executable, "-c", script, weights], text=True) == f"{first}\n"
    )
    status = os.stat(weights)  # noqa: PTH116
    shutil.copyfile(models[1] / "model.safetensors", weights)
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    expected = digests.file_digest(models[1] / "model.safetensors")
    assert whisper.Group(str(tmp_path)).record()["weights"] == [expected]
