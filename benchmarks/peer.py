"""nkululeko and pyAudioAnalysis, in an environment of their own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from benchmarks.timing import Run, run
from ser.compute.parallel import worker_count
from ser.core.cache import cache_root
from ser.core.files import file_digest

HERE = Path(__file__).parent
CONFIG = """
[EXP]
root = results
name = peer
runs = 1
epochs = 1
save = {save}
no_warnings = True
[DATA]
databases = ['clips']
clips = clips.csv
clips.type = csv
clips.absolute_path = True
clips.split_strategy = speaker_split
target = emotion
[FEATS]
type = ['{encoder}']
scale = standard
[MODEL]
type = svm
kernel = linear
C_val = 0.1
n_jobs = {cores}
{folds}
"""


def python() -> Path:
    """That of `SER_PEER`, an environment with peer-requirements.txt. By default one is made."""
    if given := os.environ.get("SER_PEER"):
        return Path(given).resolve() / "bin" / "python"
    requirements = HERE / "peer-requirements.txt"
    folder = cache_root() / "peer" / file_digest(requirements)[:16]
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "-r", requirements]
        subprocess.run(list(map(str, install)), check=True, stdout=sys.stderr)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def cross_validate(clips: pd.DataFrame, encoder: str, folder: Path, limit: float | None) -> Run:
    """`clips` has the columns file, emotion, speaker and fold."""
    return _experiment(clips, encoder, folder, f"logo = {clips['fold'].nunique()}", limit)


def uar(done: Run) -> float:
    """Of the pooled predictions, as ser's is."""
    return float(re.findall(r"result \(TEST\): test: ([\d.]+) UAR", done.output)[-1])


def bundle(clips: pd.DataFrame, encoder: str, folder: Path) -> Path:
    _experiment(clips, encoder, folder, "", None)
    command = [python(), "-m", "nkululeko.bundle", "--config", "peer.ini", "--output", "bundle"]
    run(command, folder, folder)
    return folder / "bundle"


def script(name: str, *arguments: object) -> list[object]:
    return [python(), HERE / "peer_scripts.py", name, *arguments]


def _experiment(
    clips: pd.DataFrame, encoder: str, folder: Path, folds: str, limit: float | None
) -> Run:
    folder.mkdir(parents=True)
    clips.to_csv(folder / "clips.csv", index=False)
    config = CONFIG.format(encoder=encoder, cores=worker_count(), folds=folds, save=not folds)
    (folder / "peer.ini").write_text(config)
    return run(
        [python(), "-m", "nkululeko.nkululeko", "--config", "peer.ini"], folder, folder, limit
    )
