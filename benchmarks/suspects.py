"""How many swapped labels the report's suspects find.

`python -m benchmarks.suspects PROJECT [SYSTEM ...]` takes a finished run, and changes nothing in
it. For each seed it gives 5% of the clips another class, and fits the systems again on the run's
own features and folds. The systems are `baseline` and `best` unless others are named.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from ser.core import layout
from ser.core.params import Params
from ser.core.tables import DataFolder, read_table, write_table
from ser.evaluation.scoring import read_systems
from ser.explanation.suspects import CLASS, dispute, rank_suspects
from ser.metadata.manifest import classes_of
from ser.splits.parts import read_clips
from ser.systems import SYSTEMS

SEEDS, SWAPPED_SHARE = (0, 1, 2), 0.05
INPUTS = (layout.FOLDS, layout.GATHERED, layout.START, layout.COPIES, layout.UNLABELLED, "features")


def swap_labels(source: Path, data: Path, seed: int) -> set[str]:
    """Make `data` a copy of the fits' inputs with some wrong labels. Returns those clips' ids."""
    for name in INPUTS:
        (shutil.copytree if (source / name).is_dir() else shutil.copy)(source / name, data / name)
    manifest, record = read_table(source / layout.MANIFEST)
    random, classes = np.random.default_rng(seed), classes_of(manifest)
    classed = manifest.index[manifest["label"] != ""]
    rows = random.choice(classed, round(SWAPPED_SHARE * len(classed)), replace=False)
    for row in rows:
        others = [name for name in classes if name != manifest.loc[row, "label"]]
        manifest.loc[row, "label"] = str(random.choice(others))
    write_table(data / layout.MANIFEST, manifest, record)
    return set(manifest.loc[rows, "id"])


def fit(data: Path, names: list[str], params: Params) -> None:
    for name in names:
        for stage in SYSTEMS[name].stages:
            SYSTEMS[name].train(stage, data, params)


def count_found(data: Path, names: list[str], swapped: set[str]) -> int:
    clips = read_clips(DataFolder(data))
    disputes = dispute(read_systems(data, names), clips)
    suspects = rank_suspects(disputes[disputes["target"] == CLASS], clips)  # No rating was changed.
    return int(suspects["id"].head(len(swapped)).isin(swapped).sum())


def main(project: Path, names: list[str]) -> None:
    params = Params(YAML(typ="safe", pure=True).load(project / "params.yaml"))
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            swapped = swap_labels(project / layout.DATA, Path(folder), seed)
            fit(Path(folder), names, params)
            found = count_found(Path(folder), names, swapped)
        print(f"seed {seed}: {found} of {len(swapped)} ({found / len(swapped):.0%})")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["baseline", "best"])
