"""The memory of the stages that read feature tables, on random ones of the default groups."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.core import layout
from ser.core.params import Params
from ser.core.tables import Record, Rows, write_sequences, write_table, write_vectors
from ser.corpora.settings import Source
from ser.extraction.extract import describe
from ser.features.base import FeatureGroup
from ser.features.registry import listed_groups, name_of
from ser.project.parameters import default_params

CLIPS, CLIPS_A_SPEAKER, CLASSES = 55_000, 100, 7
BEST_CLIPS = 4_400
"""Enough to fill the largest shard. More clips add shards, which are solved in turn."""
FUSION = ("pretrain", "finetune", "fusion", "svm")
LAST = ("evaluate", "report", "export")
DEFAULTS = Params(default_params())


def rows(bench: Bench) -> Iterator[dict[str, str]]:
    yield from _on_groups(bench, CLIPS, "baseline", "fusion")
    yield from _on_copies(bench, BEST_CLIPS)


def _on_groups(bench: Bench, size: int, *systems: str) -> Iterator[dict[str, str]]:
    project, labels = _project(bench, size, systems)
    for group in listed_groups("features.groups", DEFAULTS):
        table = project / layout.DATA / layout.features(name_of(group))
        write_vectors(table, _values(labels, len(group.columns())), group.columns(), _record(group))
    stages = ["gather", "unlabelled", "train baseline"]
    stages += [f"train fusion {stage}" for stage in FUSION if "fusion" in systems]
    yield from _measured(bench, project, size, [*stages, *LAST])


def _on_copies(bench: Bench, size: int) -> Iterator[dict[str, str]]:
    project, labels = _project(bench, size, ["best"])
    for group in listed_groups("best.groups", DEFAULTS):
        for copy in range(1 + DEFAULTS.get("best.copies", int)):
            table = project / layout.DATA / layout.COPIES / name_of(group) / f"{copy}.parquet"
            write_sequences(table, _values(labels, len(group.columns()), copy), _record(group))
    yield from _measured(bench, project, size, ["start", "train best", *LAST])


def _measured(
    bench: Bench, project: Path, size: int, stages: list[str]
) -> Iterator[dict[str, str]]:
    for stage in stages:
        done = bench.run(sys.executable, "-m", *f"stages.{stage}".split(), within=project)
        if done.peak_bytes:  # Else it ended before the first sample.
            measured = {"Time": f"{done.seconds:.0f} s", "Peak GB": done.gigabytes}
            yield {"Stage": stage.split()[-1], "Clips": f"{size:,}", **measured}
    shutil.rmtree(project / layout.DATA)


def _project(bench: Bench, size: int, systems: Sequence[str]) -> tuple[Path, pd.Series]:
    """It holds one speaker in eleven out, so each stage has two fits. Also each clip's class."""
    changes = [f"systems.{name}={name in systems}" for name in DEFAULTS.running()]
    changes += [f"export.system={systems[0]}", *(f"{stage}.epochs=1" for stage in FUSION[:-1])]
    project = bench.project(Source("synthetic"), *changes)
    data, numbers = project / layout.DATA, np.arange(size)
    ids, speakers = [f"{number:06}" for number in numbers], numbers // CLIPS_A_SPEAKER
    labels = pd.Series(numbers % CLASSES, ids)
    names = dict.fromkeys(["id", "path", "audio_hash", "recording"], ids)
    names |= {name: [f"s{number}" for number in speakers] for name in ("speaker", "session")}
    manifest = pd.DataFrame(names).assign(
        label=[f"c{label}" for label in labels], corpus="random", start=0.0, end=0.5, duration=0.5
    )
    corpus: Record = {"corpora": ["Random"], "skipped": [], "notes": [], "licences": []}
    corpus |= {"synthetic": True, "speakers_known": True, "acted": False}
    write_table(data / layout.MANIFEST, manifest, corpus)
    folds = pd.DataFrame({"id": ids, "fold": np.where(speakers % 11, -1, 1)})
    write_table(
        data / layout.FOLDS, folds, {"scheme": "file", "count": 1, "speakers_overlap": False}
    )
    write_sequences(data / layout.AUDIO, _values(labels, RATE // 2), {"rate": RATE})
    return project, labels


def _values(labels: pd.Series, width: int, seed: int = 0) -> Rows:
    """Noise around a mean for each class."""
    means = np.random.default_rng(0).random((CLASSES, width), np.float32) * np.float32(0.03)
    random = np.random.default_rng([1, seed])
    return (
        (str(clip), random.random(width, np.float32) + means[own]) for clip, own in labels.items()
    )


def _record(group: FeatureGroup) -> Record:
    return describe(group, Preprocessed(DEFAULTS.get("audio", AudioSettings)))
