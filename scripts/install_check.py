"""Install ser as a user does, with no lock, and go from a corpus to a label outside the checkout.

The tests only ever see the locked versions. This sees the newest that pyproject.toml allows.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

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


def main(source: str, folder: Path) -> None:
    """`source` is `wheel`, `git` for this checkout's last commit, or any `git+` URL."""
    programs = _install(source, folder)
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
    changes = [f"--set={change}" for change in SMALL]
    run("ser", "init", "project", "--corpus=recordings", "--pattern={speaker}/{label}_*", *changes)
    run("dvc", "repro", within=folder / "project")
    answers = json.loads(
        run("ser", "predict", "new", "--model=project/data/model", "--format=json")
    )
    if (labels := [answer["label"] for answer in answers]) != LABELS:
        sys.exit(f"The installed ser answered {labels}, not {LABELS}.")
    print(f"Installed from {source}, ser labels a clip, trains and predicts.")


def _install(source: str, folder: Path) -> Path:
    """Returns the folder of the new environment's programs."""
    uv, sources = [sys.executable, "-m", "uv", "--quiet"], uv_sources(Path(sys.executable))
    if source == "wheel":
        subprocess.run([*uv, "build", "--wheel", "--out-dir", folder, *sources, ROOT], check=True)
        (source,) = map(str, folder.glob("*.whl"))
    elif source == "git":
        source = f"git+{ROOT.as_uri()}"
    subprocess.run([*uv, "venv", "--python", sys.executable, folder / "env"], check=True)
    install = [*uv, "pip", "install", "--python", "env"]
    subprocess.run([*install, *sources, source], cwd=folder, check=True)
    return folder / "env" / "bin"


def _record(folder: Path) -> None:
    for label in LABELS:
        write_wav(folder / "new" / f"{label}.wav", speak(label, SPEAKERS, 0, 2.0))
        for speaker in range(SPEAKERS):
            for take in range(TAKES):
                path = folder / "recordings" / f"s{speaker}" / f"{label}_{take}.wav"
                write_wav(path, speak(label, speaker, take, 1.0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ser-install-") as scratch:
        try:
            main(sys.argv[1], Path(scratch))
        except subprocess.CalledProcessError as error:
            sys.exit(f"{error.output or ''}The install check failed: {error}")
