"""The examples of docs/extending.md, in a copy of the checkout beside the user's package."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass

import numpy as np
import pytest
from ruamel.yaml import YAML

from ser.core.code import ROOT, source_files
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError
from ser.extraction.extract import UNPREPARED, extract
from ser.features.base import FeatureGroup
from tests.projects import only, raw_params

BLOCKS = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)
PACKAGE, GROUP, GROUP_PARAMS, CORPUS, SYSTEM, SYSTEM_PARAMS, STAGE = BLOCKS
CODES = {"a": "anger", "sa": "sadness"}
RUN = """
import json, sys, ser
from tests.projects import Path, Project
project = Project(Path("run").resolve(), json.loads(sys.argv[1])).run(skip=())
print(json.dumps([project.summary(), ser.load("run/data/model").predict("new.wav").label]))
"""
yaml = YAML(typ="safe")


def python(folder, *arguments, fails=False):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [folder, folder / "mine"]))}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert bool(done.returncode) == fails, done.stderr
    return done.stdout + done.stderr if fails else done.stdout


def install(folder):
    """What `pip install -e` leaves: the modules on the path, and their entry points."""
    (record := folder / "my_ser-0.1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: my-ser\nVersion: 0.1\n")
    groups = tomllib.loads(PACKAGE)["project"]["entry-points"].items()
    lines = [f"[{group}]\n{name} = {own[name]}\n" for group, own in groups for name in own]
    (record / "entry_points.txt").write_text("".join(lines))
    (folder / "loudness.py").write_text(f"{GROUP}\nimport levels\n")
    (folder / "levels.py").write_text("")
    (folder / "savee.py").write_text(CORPUS)


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    for name in ("ser", "stages", "scripts"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / "tests").mkdir()
    for name in ("dvc.yaml", ".dvcignore", "tests/__init__.py", "tests/projects.py"):
        shutil.copy(ROOT / name, folder / name)
    install(folder / "mine")
    (folder / "ser/systems/centroid").mkdir()
    (folder / "ser/systems/centroid/__init__.py").write_text(SYSTEM)
    pipeline = (folder / "dvc.yaml").read_text().replace("  evaluate:", f"{STAGE}\n  evaluate:")
    (folder / "dvc.yaml").write_text(pipeline)
    python(folder, "-m", "scripts.deps")

    changes = only("baseline") | {"corpus.name": "SAVEE", "corpus.path": str(folder / "savee")}
    for name, section in (yaml.load(GROUP_PARAMS) | yaml.load(SYSTEM_PARAMS)).items():
        changes |= {f"{name}.{key}": value for key, value in section.items()}
    changes["centroid"] = {"temperature": changes.pop("centroid.temperature")}
    changes |= {"export.system": "centroid"}
    yaml.dump(raw_params(changes), folder / "params.yaml")
    return folder, changes


def test_a_new_system_runs_on_a_new_group_of_a_new_corpus(extended):
    folder, changes = extended
    for speaker in ("DC", "JE", "JK", "KL"):
        for code, label in CODES.items():
            for take in range(3):
                name = f"{speaker}_{code}{take:02}.wav"
                write_wav(folder / "savee" / name, speak(label, speaker, take, 1.0))
    write_wav(folder / "new.wav", speak("sadness", "someone", 0, 2.0))
    summary, label = json.loads(python(folder, "-c", RUN, json.dumps(changes)).splitlines()[-1])
    assert summary["centroid"]["uar"] > 0.9 and summary["centroid"]["clips"] == 24
    assert label == "sadness"
    card = (folder / "run/data/model/README.md").read_text()
    assert "SAVEE" in card and "egemaps, loudness" in card
    assert (folder / ".dvcignore").read_text() == (ROOT / ".dvcignore").read_text()
    stage = yaml.load(folder / "dvc.yaml")["stages"]["centroid"]
    assert "data/installed/centroid.txt" in stage["deps"]


def test_the_users_code_counts_for_just_the_stages_that_run_it(extended):
    folder, _ = extended

    def fingerprints():
        python(folder, "-m", "stages.installed")
        return {path.stem: path.read_text() for path in folder.glob("data/installed/**/*.txt")}

    before = fingerprints()
    for name in ("mine/levels.py", "mine/savee.py", "ser/systems/centroid/__init__.py"):
        with (folder / name).open("a") as file:
            file.write("\n")
    changed = {name for name, text in fingerprints().items() if text != before[name]}
    assert changed == {"loudness", "check", "fetch", "fetch_more", "ingest", "centroid", "export"}


@dataclass(frozen=True)
class Level(FeatureGroup):
    """Its author forgot to record the gain."""

    gain: float = 1
    count: int = 1

    def columns(self):
        return ["level"]

    def record(self):
        return {}

    def load(self):
        return lambda samples: np.full(self.count, self.gain * samples.std())


def test_a_groups_fields_count_and_its_values_are_checked():
    def level(**fields):
        return next(extract(Level(**fields), UNPREPARED, [("a", np.float32([1, -1]))]))[1].tolist()

    assert (level(), level(gain=3)) == ([1], [3])
    for fault in ({"gain": np.nan}, {"count": 2}):
        with pytest.raises(SerError, match=r"must give 1 finite values.* for a "):
            level(**fault)


def test_an_installed_package_counts_with_its_other_modules_and_no_others(tmp_path, monkeypatch):
    install(site := tmp_path / "site-packages")
    (site / "my_ser-0.1.dist-info/top_level.txt").write_text("loudness\nlevels\n")
    (site / "levels.py").write_text("import stranger")
    (site / "stranger.py").write_text("")
    monkeypatch.syspath_prepend(site)
    found = {path.name for path in source_files("loudness") if path.parent == site}
    assert found == {"loudness.py", "levels.py"}


def test_a_broken_entry_point_is_named(tmp_path):
    install(tmp_path / "mine")
    (tmp_path / "mine/savee.py").write_text("import nothing_of_this_name")
    (tmp_path / "ser").symlink_to(ROOT / "ser")
    message = python(tmp_path, "-m", "ser", "check", "savee", fails=True)
    assert "Cannot load the corpus savee" in message and "Traceback" not in message
