"""The install for prediction: its pins, and that ser works with nothing else."""

import json
import os
import subprocess
import sys
import tomllib
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ser.core.code import ROOT
from tests.deployment.prediction_only import FORMATS, REQUIREMENTS

TRAINING = {"dvc", "opensmile", "pandas", "pyarrow", "scikit-learn", "librosa", "matplotlib"}


def by_name(lines):
    return {canonicalize_name(each.name): each for each in map(Requirement, lines)}


def test_the_pins_are_the_locks_and_cover_what_they_need():
    pins = by_name(REQUIREMENTS.read_text().splitlines())
    locked = by_name((ROOT / "requirements-dev.lock").read_text().splitlines())
    assert all(pin.specifier == locked[name].specifier for name, pin in pins.items())
    assert not TRAINING & set(pins)

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = settings["project"]
    ranges = by_name(project["dependencies"] + project["optional-dependencies"]["serve"])
    for name in settings["dependency-groups"]["predict"]:
        assert str(pins[name].specifier).removeprefix("==") in ranges[name].specifier
        needed = [each for each in map(Requirement, requires(name) or []) if not each.marker]
        assert {canonicalize_name(each.name) for each in needed} <= set(pins)


@pytest.fixture(scope="module")
def results(packed, home, tmp_path_factory):
    """With the hub switched off, and a home and caches that cannot be made."""
    folder = tmp_path_factory.mktemp("prediction-only")
    (folder / "file").touch()
    places = dict.fromkeys(["HOME", "HF_HOME", "SER_CACHE"], str(folder / "file" / "below"))
    environment = os.environ | places | {"HF_HUB_OFFLINE": "1", "PYTHONPATH": str(ROOT)}
    clip = (home / "clips/anger/s01_anger_01.wav").read_bytes()
    (folder / "clip.wav").write_bytes(clip)
    program = [sys.executable, "-m", "tests.deployment.prediction_only"]
    words = [*program, packed, "clip.wav", ROOT / "tests/format_1/best"]
    return json.loads(subprocess.check_output(words, cwd=folder, env=environment, timeout=600))


def test_it_predicts_listens_serves_and_packs(results, source):
    wanted = source[1][0]
    for kind in FORMATS:
        assert wanted["label"] in results[kind] and "Error" not in results[kind]
    for answer in (json.loads(results["json"])[0], results["served"]):
        assert answer["probabilities"] == pytest.approx(wanted["probabilities"], abs=1e-5)
    for segments in ("turns.csv", "turns.rttm", "turns.TextGrid"):
        assert json.loads(results[segments])[0]["segments"]
    assert json.loads(results["adapted"])[0]["label"]
    assert len(results["live"]) == 1 and results["channels"] == [1, 2]
    assert results["packed"].startswith("Wrote")


def test_whatever_needs_another_library_says_so_in_one_line(results):
    for library, message in results["refusals"].items():
        assert message.startswith("Error: ") and "\n" not in message
        assert f"needs {library}" in message and "pip install" in message
