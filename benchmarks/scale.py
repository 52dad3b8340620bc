"""Every stage on a generated corpus of IEMOCAP's size, and on one ten times as large."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.timing import Run, Usage
from ser.audio import RATE
from ser.compute.parallel import parallel_map, processes, worker_count
from ser.corpora.settings import Source
from ser.corpora.synthetic import STYLES, speak, write_wav
from ser.features.registry import make_group

SIZES = (5_500, 55_000)
CLIPS_A_SPEAKER = 100
ENCODER = "openai/whisper-tiny"
LIGHT = [
    "folds.count=3",
    "features.groups=[whisper]",
    f"features.whisper.model={ENCODER}",
    "best.groups=[whisper]",
    "best.copies=0",
    *(f"{stage}.epochs=2" for stage in ("pretrain", "finetune", "fusion", "scbamm.quick")),
]


def rows(bench: Bench) -> Iterator[dict[str, str]]:
    make_group("whisper", {"model": ENCODER}).record()  # Downloads are not timed.
    small, large = (_run(bench, size) for size in SIZES)
    for stage, usage in large.stages.items():
        yield _row(stage, small.stages[stage], usage)
    yield _row("All, on synthetic audio", small, large)


def _run(bench: Bench, size: int) -> Run:
    audio, pool = bench.new("audio"), partial(processes, workers=worker_count())
    list(parallel_map(partial(_record_speaker, audio), range(size // CLIPS_A_SPEAKER), pool))
    project = bench.project(Source("synthetic", str(audio)), *LIGHT)
    done = bench.run("dvc", "repro", within=project)
    for bulky in (audio, f"{project}.cache", project / ".dvc" / "cache"):
        shutil.rmtree(bulky)
    return done


def _record_speaker(folder: Path, speaker: int) -> None:
    """Clips of 0.5 to 1 s. Cutting them from one utterance a class keeps generation quick."""
    random = np.random.default_rng(speaker)
    for label in STYLES:
        utterance = speak(label, speaker, 1, seconds=4)
        for take in range(CLIPS_A_SPEAKER // len(STYLES)):
            start, length = random.integers(3 * RATE), random.integers(RATE // 2, RATE)
            clip = utterance[start : start + length] + random.normal(0, 1e-3, length)
            write_wav(folder / label / f"s{speaker}_{label}_{take}.wav", clip)


def _row(stage: str, small: Usage, large: Usage) -> dict[str, str]:
    return {
        "Stage": stage,
        f"{SIZES[0]:,} clips": f"{small.seconds:.1f} s",
        f"{SIZES[1]:,} clips": f"{large.seconds:.1f} s",
        "Ratio": f"{large.seconds / small.seconds:.1f}x",
        "Peak GB": large.gigabytes,
    }
