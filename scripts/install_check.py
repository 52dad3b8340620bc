"""Install ser as a user does, with no lock, and go from a corpus to a label outside the checkout.

The tests only ever see the locked versions. This sees the newest that pyproject.toml allows.
With --predict-only it installs requirements-predict.txt instead, and trains nothing.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests

from scripts.environment import uv_sources
from ser.core.code import ROOT
from ser.corpora.synthetic import speak, write_wav

LABELS = ["anger", "sadness"]
SPEAKERS, TAKES = 4, 3
# Every system runs, so that each library is called.
SMALL = [
    "folds.count=2",
    "features.groups=[egemaps]",
    "best.groups=[egemaps]",
    "best.copies=1",
    "fusion.layers=[16]",
    "svm.c=[1]",
    "svm.gamma=[0.5]",
    *(f"{stage}.epochs=1" for stage in ("pretrain", "finetune", "fusion", "scbamm.quick")),
]


def main(source: str, predict_only: bool, folder: Path) -> None:
    programs = _install(source, predict_only, folder)
    size = sum(path.lstat().st_size for path in programs.parent.rglob("*"))
    _reuse_bytecode(programs.parent)
    # Nothing may lead back to the checkout, and each stage should compile the libraries only once.
    unwanted = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    environment["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    environment["SER_CACHE"] = str(folder / "cache")

    def run(*command: str, within: Path = folder) -> str:
        return subprocess.check_output(command, cwd=within, env=environment, text=True)

    _record(folder)
    (answer,) = json.loads(run("ser", "predict", "new/anger.wav", "--format=json"))
    if len(answer["probabilities"]) < len(LABELS):
        sys.exit(f"The installed ser's ready model gave no label: {answer}")
    run("ser", "pack", "ready", "--out=packed")
    served = _served(folder, environment)
    if any(abs(served["probabilities"][k] - v) > 1e-4 for k, v in answer["probabilities"].items()):
        sys.exit(f"The installed ser's packed model answered {served}, not {answer}.")
    print(f"Installed from {source} ({size / 1e6:,.0f} MB), ser serves a packed model offline.")
    if predict_only:
        return
    changes = [f"--set={change}" for change in SMALL]
    run("ser", "init", "project", "--corpus=recordings", "--pattern={speaker}/{label}_*", *changes)
    run("dvc", "repro", within=folder / "project")
    answers = json.loads(
        run("ser", "predict", "new", "--model=project/data/model", "--format=json")
    )
    if (labels := [answer["label"] for answer in answers]) != LABELS:
        sys.exit(f"The installed ser answered {labels}, not {LABELS}.")
    print("It also trains, and predicts with what it trained.")


def _served(folder: Path, environment: dict[str, str]) -> Any:
    """The answer of a server that has the packed folder, empty caches and no hub."""
    caches = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "SER_CACHE"), str(folder / "empty"))
    offline = environment | caches | {"HF_HUB_OFFLINE": "1", "SER_TOKEN": ""}
    command = ["ser", "serve", "--model=packed", "--port=0"]
    with subprocess.Popen(command, cwd=folder, env=offline, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            if not (address := re.search(r"http://127.0.0.1:\d+", str(server.stdout.readline()))):
                sys.exit("The installed ser's server did not start.")
            client = requests.Session()
            client.trust_env = False  # No proxy stands between two programs on one machine.
            client.get(address[0]).raise_for_status()
            recording = (folder / "new" / "anger.wav").read_bytes()
            response = client.post(f"{address[0]}/predict", files={"file": recording})
            response.raise_for_status()
            return response.json()
        finally:
            server.terminate()


def _install(source: str, predict_only: bool, folder: Path) -> Path:
    """Returns the folder of the new environment's programs."""
    uv, sources = [sys.executable, "-m", "uv", "--quiet"], uv_sources(Path(sys.executable))
    if source == "wheel":
        subprocess.run([*uv, "build", "--wheel", "--out-dir", folder, *sources, ROOT], check=True)
        (source,) = map(Path.as_uri, folder.glob("*.whl"))
    elif source == "git":
        source = f"git+{ROOT.as_uri()}"
    subprocess.run([*uv, "venv", "--python", sys.executable, folder / "env"], check=True)
    install = [*uv, "pip", "install", "--python", "env", *sources]
    if predict_only:
        subprocess.run([*install, "-r", ROOT / "requirements-predict.txt"], cwd=folder, check=True)
    wanted = ["--no-deps", source] if predict_only else [f"ser[serve] @ {source}"]
    subprocess.run([*install, *wanted], cwd=folder, check=True)
    return folder / "env" / "bin"


def _reuse_bytecode(environment: Path) -> None:
    """uv links both environments to the same sources. Python ignores the bytecode of any other."""
    ours = Path(sysconfig.get_path("purelib"))
    theirs = environment / ours.relative_to(sys.prefix)
    for compiled in ours.rglob("*.pyc"):
        link = theirs / compiled.relative_to(ours)
        with suppress(OSError):  # The package is not installed there, or it is on another disk.
            link.parent.mkdir(exist_ok=True)
            link.hardlink_to(compiled)


def _record(folder: Path) -> None:
    for label in LABELS:
        write_wav(folder / "new" / f"{label}.wav", speak(label, SPEAKERS, 0, 2.0))
        for speaker in range(SPEAKERS):
            for take in range(TAKES):
                path = folder / "recordings" / f"s{speaker}" / f"{label}_{take}.wav"
                write_wav(path, speak(label, speaker, take, 1.0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m scripts.install_check", description=__doc__)
    parser.add_argument("source", help="wheel, git for this checkout's last commit, or a git+ URL")
    parser.add_argument("--predict-only", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ser-install-") as scratch:
        try:
            main(given.source, given.predict_only, Path(scratch))
        except subprocess.CalledProcessError as error:
            sys.exit(f"{error.output or ''}The install check failed: {error}")
