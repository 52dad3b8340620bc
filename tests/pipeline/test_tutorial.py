"""Runs the `sh` blocks of docs/own-data.md, with light settings in place of the defaults."""

import json
import os
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from ser.core.code import ROOT
from ser.corpora.synthetic import speak, write_wav
from tests.projects import QUICK_DVC, TINY, only, raw_params

LABELS = ["anger", "sadness"]
GIT_USER = {
    f"GIT_{role}_{what}": value
    for role in ("AUTHOR", "COMMITTER")
    for what, value in {"NAME": "Anna", "EMAIL": "anna@example.org"}.items()
}


def make_recordings(folder):
    rows = []
    for speaker, (take, label) in product(["anna", "ben", "cy", "dee"], enumerate(LABELS * 2)):
        rows.append((f"{speaker}/{take}.wav", label, speaker))
        write_wav(folder / "recordings" / rows[-1][0], speak(label, speaker, take, 1.0))
    pd.DataFrame(rows, columns=["file", "label", "speaker"]).to_csv(
        folder / "labels.csv", index=False
    )
    for label in LABELS:
        write_wav(folder / "new-recordings" / f"{label}.wav", speak(label, "eve", 0, 2.0))


def shell(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    modules = os.pathsep.join(map(str, [QUICK_DVC, ROOT]))
    env = os.environ | GIT_USER | {"PATH": path, "PYTHONPATH": modules, "SER_WORKERS": "1"}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tutorial_leads_from_recordings_to_predictions(tmp_path):
    folder = tmp_path / "my émotions"
    make_recordings(folder)
    page = (ROOT / "docs" / "own-data.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    making, training = script.split("cd project\n")

    shell(making, folder)
    params, yaml = folder / "project" / "params.yaml", YAML(typ="safe")
    yaml.dump(raw_params(TINY | only("best") | {"corpus": yaml.load(params)["corpus"]}), params)
    printed = shell(training, folder / "project")

    emotions = pd.read_csv(folder / "emotions.csv")
    assert emotions["label"].tolist() == LABELS
    for label in LABELS:  # Once in the project, and once in the colleague's clone.
        assert len(re.findall(rf"^{label} .*{label}\.wav$", printed, re.MULTILINE)) == 2
    assert "best" in json.loads((folder / "colleague/metrics/summary.json").read_text())
    assert shell("git status --porcelain", folder / "colleague") == ""
