"""The same work by this checkout and by the release, which is checked out beside it."""

import csv
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench
from benchmarks.speed import Row, row
from benchmarks.timing import Run, Usage
from ser.audio import formats
from ser.compute.parallel import START_METHOD
from ser.corpora.settings import Source
from ser.features.registry import make_group
from ser.ingestion.listing import list_corpus
from ser.ingestion.locate import locate
from ser.project.creation import apply_change
from ser.project.documents import read_document, write_document

RELEASE = "1db34ea"
HOUR, FOLDER_CLIPS, REPEATS, AVX2_GOAL = 3600, 1000, 5, 1.7
EXTRACTION = ["extract", "extract_frames", "extract_copies"]
PORTS = {
    "ser/parallel.py": ("start_method: str | None = None", f"start_method={START_METHOD!r}"),
    "ser/containers.py": (', metadata_errors="ignore"', ""),
}
"""What lets the release run as it did: Python no longer forks by default, and av lost an option."""
Revision = str | None
"""None is this checkout."""


def rows(bench: Bench) -> Iterator[Row]:
    make_group("whisper", {}).record()  # Downloads are not timed.
    for name, (title, goal, measure) in ROWS.items():
        if name in (bench.rows or ROWS):
            ours, theirs = (measure(bench, revision) for revision in (None, RELEASE))
            is_limited = bench.avx2 and name in ("extraction", "hour", "folder")
            print(
                found := row(title, ours, theirs, AVX2_GOAL if is_limited else goal),
                file=sys.stderr,
            )
            yield found


def _repro(bench: Bench, revision: Revision) -> Usage:
    return _default_run(bench, revision)[1]


def _extraction(bench: Bench, revision: Revision) -> Usage:
    stages = _first_run(bench, revision)[1].stages
    own = [usage for name, usage in stages.items() if name.startswith("extract")]
    return Usage(sum(usage.seconds for usage in own), max(usage.peak_bytes for usage in own))


def _unchanged(bench: Bench, revision: Revision) -> Usage:
    return _median(bench, _default_run(bench, revision)[0], "dvc", "repro")


def _dropout(bench: Bench, revision: Revision) -> Usage:
    checkout = _default_run(bench, revision)[0]
    params = (checkout / "params.yaml").read_bytes()
    done = bench.run("dvc", "exp", "run", "-S", "model.dropout=0.2", within=checkout)
    (checkout / "params.yaml").write_bytes(params)
    return done


def _label(bench: Bench, revision: Revision) -> Usage:
    """EMO-DB's labels move into a table first, since its own are in the files' names."""
    checkout, clips = _first_run(bench, revision)[0], _emodb(bench)
    _use_table(bench, checkout, clips)
    bench.run(
        "dvc", "repro", "check", "split", "gather", "unlabelled", *EXTRACTION, within=checkout
    )
    clips[0][1] = next(label for _, label, _ in clips if label != clips[0][1])
    _use_table(bench, checkout, clips)
    return bench.run("dvc", "repro", within=checkout)


def _hour(bench: Bench, revision: Revision) -> Usage:
    return bench.run(*_predict(bench.long_recording(HOUR)), within=_trained(bench, revision))


def _folder(bench: Bench, revision: Revision) -> Usage:
    (folder := bench.new("clips")).mkdir()
    for file in _ravdess()[:FOLDER_CLIPS]:
        shutil.copy(file, folder)
    return bench.run(*_predict(folder), within=_trained(bench, revision))


def _clip(bench: Bench, revision: Revision) -> Usage:
    return _median(bench, _trained(bench, revision), *_predict(_ravdess()[0]))


@cache
def _default_run(bench: Bench, revision: Revision) -> tuple[Path, Run]:
    checkout = _checkout(bench, revision)
    cold = bench.run("dvc", "repro", within=checkout)
    bench.commit(checkout)
    return checkout, cold


@cache
def _first_run(bench: Bench, revision: Revision) -> tuple[Path, Run]:
    """The default run if another row needs it, and else only its extraction."""
    if {"repro", "unchanged", "dropout"} & {*(bench.rows or ROWS)}:
        return _default_run(bench, revision)
    checkout = _checkout(bench, revision)
    return checkout, bench.run("dvc", "repro", *EXTRACTION, within=checkout)


@cache
def _trained(bench: Bench, revision: Revision) -> Path:
    """`best` on a few clips. How long it takes to predict does not depend on their number."""
    checkout = _checkout(bench, revision)
    few = [clip for clip in _emodb(bench) if clip[1] in ("anger", "neutral")][::10]
    _use_table(bench, checkout, few)
    off = [f"systems.{name}=false" for name in ("baseline", "fusion", "scbamm")]
    _change(checkout, *off, "best.copies=0", "features.groups=[egemaps]", "folds.count=2")
    bench.run("dvc", "repro", within=checkout)
    return checkout


def _checkout(bench: Bench, revision: Revision) -> Path:
    checkout = bench.checkout(revision)
    for name, (old, new) in PORTS.items() if revision else ():
        (checkout / name).write_text((checkout / name).read_text().replace(old, new))
    if bench.avx2 and revision:  # The release does not see the limit, and would emulate bfloat16.
        _change(checkout, "features.whisper.precision=float32")
    return checkout


def _emodb(bench: Bench) -> list[list[str]]:
    """The file, label and speaker of each clip."""
    source = bench.source("emodb")
    return list_corpus(locate(source), source)[0][["path", "label", "speaker"]].to_numpy().tolist()


def _ravdess() -> list[Path]:
    return formats.find(locate(Source("ravdess")).resolve())


def _use_table(bench: Bench, checkout: Path, clips: list[list[str]]) -> None:
    with (checkout / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["file", "label", "speaker"], *clips])
    folder = bench.source("emodb").path
    _change(checkout, "corpus.name=custom", f"corpus.path={folder}", "corpus.labels=labels.csv")


def _change(checkout: Path, *changes: str) -> None:
    params = read_document(checkout / "params.yaml")
    for change in changes:
        apply_change(params, change)
    write_document(checkout / "params.yaml", params)


def _predict(path: Path) -> list[Any]:
    """With `-m`, a checkout runs its own code and not the installed one."""
    return [sys.executable, "-m", "ser", "predict", path]


def _median(bench: Bench, checkout: Path, *command: Any) -> Usage:
    runs = [bench.run(*command, within=checkout) for _ in range(REPEATS)]
    return sorted(runs, key=lambda done: done.seconds)[REPEATS // 2]


ROWS: dict[str, tuple[str, float, Callable[[Bench, Revision], Usage]]] = {
    "repro": ("The default dvc repro", 2, _repro),
    "extraction": ("Its extraction stages", 0, _extraction),
    "unchanged": ("dvc repro with nothing changed", 2, _unchanged),
    "dropout": ("dvc exp run -S model.dropout=0.2", 2, _dropout),
    "label": ("dvc repro after correcting one label", 1.5, _label),
    "hour": ("ser predict on an hour", 2, _hour),
    "folder": (f"ser predict on a folder of {FOLDER_CLIPS:,} clips", 1.5, _folder),
    "clip": ("ser predict on one clip", 2, _clip),
}
