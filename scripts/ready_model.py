"""Rebuild ser/ready_model through the ordinary pipeline, in a project under build/."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from ser.bundle.locate import READY_FOLDER
from ser.core import layout
from ser.core.code import ROOT
from ser.core.files import atomic
from ser.corpora.settings import Source
from ser.ingestion.ingest import list_source
from ser.project import creation

PROJECT = ROOT / "build" / "ready"
NEMO_CLIPS = 20
"""Of each speaker and class. All of nEMO would outweigh the other two corpora together."""
SETTINGS = [
    "corpus.more={ravdess: {}, nemo: {name: nemo, path: nemo}}",
    "folds.scheme=corpus",
    "best.groups=[whisper_attention]",
    "features.groups=[egemaps]",
    *(f"systems.{name}=false" for name in ("baseline", "fusion", "scbamm")),
]


def sample_nemo(folder: Path) -> None:
    """A fixed sample, by the hash of each clip's name."""
    nemo = list_source(Source("nemo"))
    clips = nemo.clips.sort_values("id", key=lambda ids: ids.map(_md5))
    with atomic(folder) as scratch:
        scratch.mkdir()
        for path in clips.groupby(["speaker", "label"]).head(NEMO_CLIPS)["path"]:
            shutil.copy(nemo.root / path, scratch)


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def main() -> None:
    if (PROJECT / "dvc.yaml").is_file():
        creation.update(PROJECT)
    else:
        creation.init(PROJECT, Source("emodb"), SETTINGS)
    sample_nemo(PROJECT / "nemo")
    subprocess.run(["dvc", "repro"], cwd=PROJECT, check=True)
    with atomic(READY_FOLDER) as scratch:
        shutil.copytree(PROJECT / layout.DATA / layout.MODEL, scratch)


if __name__ == "__main__":
    main()
