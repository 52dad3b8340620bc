"""A change in code, a library or weights reaches just the stages and caches that use it."""

import os
import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from ser.core.code import ROOT
from tests.projects import raw_params, upgraded

PIPELINE = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
FITS = {"baseline", "pretrain", "finetune", "fusion", "svm", "scbamm", "best"}
COMMITS = ["a" * 40, "b" * 40]
EXTRACTS = """
import numpy as np
from ser.audio.preprocessing import Preprocessed
from ser.extraction.extract import extract
from ser.features.mfcc_stats import Group
from ser.audio.settings import AudioSettings
Group.load = lambda self: lambda samples: print("extracted") or np.zeros((1, 60))
list(extract(Group(), Preprocessed(AudioSettings(False, False)), [("a", np.ones(1600, "f"))]))
"""


def write_model(folder, weights):
    """Fingerprints read the files, and never load them."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text('{"model_type": "whisper"}')
    (folder / "model.safetensors").write_text(weights)


def make_project(folder, changes=None):
    write_model(folder / "encoder", "first")
    shutil.copy(ROOT / "dvc.yaml", folder)
    (folder / "net.t7").write_text("first")
    settings = {
        "features.groups": ["egemaps", "whisper", "soundnet"],
        "features.whisper.model": "encoder",
        "features.soundnet.weights": "net.t7",
    }
    YAML().dump(raw_params(settings | (changes or {})), folder / "params.yaml")
    return folder


def fingerprints(project, **variables):
    command = [sys.executable, "-m", "stages.installed"]
    environment = {"PYTHONPATH": str(ROOT)} | os.environ | variables
    subprocess.run(command, cwd=project, env=environment, check=True)
    folder = project / "data" / "installed"
    return {p.relative_to(folder).as_posix()[:-4]: p.read_text() for p in folder.rglob("*.txt")}


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return fingerprints(make_project(tmp_path_factory.mktemp("project")))


def test_every_fingerprint_that_a_stage_needs_is_written(before):
    deps = [path for stage in PIPELINE.values() for path in stage.get("do", stage)["deps"]]
    needed = {path[15:-4] for path in deps if path.startswith("data/installed/")}
    assert {name.replace("${item}", "whisper") for name in needed} <= before.keys()


@pytest.mark.parametrize(
    ("library", "reruns", "stays"),
    [
        ("scikit-learn", {"baseline", "svm"}, {"fetch", "extract", "groups/egemaps"}),
        ("opensmile", {"groups/egemaps"}, {"ingest", "groups/whisper", "extract_copies", *FITS}),
        ("av", {"ingest"}, {"groups/whisper", *FITS}),
    ],
)
def test_an_upgrade_reaches_the_stages_that_use_it(before, tmp_path, library, reruns, stays):
    with upgraded(tmp_path / "site", library):
        after = fingerprints(make_project(tmp_path / "elsewhere"))
    assert reruns <= changed(before, after) and not stays & changed(before, after)


def test_another_machine_with_other_plumbing_has_the_same_fingerprints(before, tmp_path):
    for name in ("ser", "stages"):
        shutil.copytree(ROOT / name, tmp_path / "site" / name)
    shutil.copy(ROOT / "dvc.yaml", tmp_path / "site")
    project = make_project(tmp_path, {"features.whisper.model": tmp_path / "encoder"})
    upgraded(tmp_path / "site", "ray")
    assert fingerprints(project, PYTHONPATH=str(tmp_path / "site")) == before

    for name in ("bundle/model_card.py", "features/egemaps.py", "report/templates/style.css"):
        with (tmp_path / "site/ser" / name).open("a") as file:
            file.write("\n")
    after = fingerprints(project, PYTHONPATH=str(tmp_path / "site"))
    assert changed(before, after) - {"check"} == {"export", "groups/egemaps", "report"}


def test_weights_that_change_under_one_path_reach_their_groups(tmp_path):
    first = fingerprints(make_project(tmp_path))
    for file in (tmp_path / "encoder/model.safetensors", tmp_path / "net.t7"):
        times = file.stat()
        file.write_text("other")
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))  # As `cp -p` leaves it.
    reruns = changed(first, fingerprints(tmp_path)) - {"check", "export"}
    assert reruns == {"groups/whisper", "groups/soundnet", "extract_copies"}


def test_an_encoders_weights_and_feature_extractor_reach_its_groups(tmp_path):
    changes = {"features.groups": ["egemaps", "encoder"], "scbamm.input": "encoder"}
    project = make_project(tmp_path, changes | {"features.encoder.model": "other"})
    write_model(model := tmp_path / "other", "first")
    sizes = '"hidden_size": 8, "num_hidden_layers": 2'
    (model / "config.json").write_text(f'{{"model_type": "hubert", {sizes}}}')
    (model / "preprocessor_config.json").write_text('{"sampling_rate": 16000}')
    found = fingerprints(project)
    for file, content in {
        "model.safetensors": "other",
        "preprocessor_config.json": '{"sampling_rate": 16000, "do_normalize": false}',
    }.items():
        (model / file).write_text(content)
        earlier, found = found, fingerprints(project)
        assert changed(earlier, found) - {"check", "export"} == {"groups/encoder", "extract_frames"}


def test_a_hub_name_that_now_means_other_weights_reaches_its_groups(tmp_path):
    changes = {"features.whisper.model": "some/one", "scbamm.input": "whisper"}
    project, model = make_project(tmp_path, changes), tmp_path / "hub/models--some--one"
    (model / "refs").mkdir(parents=True)
    found = []
    for commit in COMMITS:
        write_model(model / "snapshots" / commit, commit)
        (model / "refs/main").write_text(commit)
        found.append(fingerprints(project, HF_HUB_CACHE=str(model.parent), HF_HUB_OFFLINE="1"))
    reruns = changed(*found) - {"check", "export"}
    assert reruns == {"groups/whisper", "extract_copies", "extract_frames"}


def test_an_upgrade_outdates_the_clips_in_the_cache(tmp_path, monkeypatch):
    def extracts():
        return "extracted" in subprocess.check_output([sys.executable, "-c", EXTRACTS], text=True)

    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    assert extracts() and not extracts()
    with upgraded(tmp_path, "numpy"):
        assert extracts()


def test_the_checkout_lists_the_audio_every_time_as_a_table_may_point_anywhere():
    assert PIPELINE["fetch"]["always_changed"]
