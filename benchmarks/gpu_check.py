"""Whether a GPU gives the CPU's scores and its memory back, in both ways of training."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench import Bench
from ser.core import layout
from ser.core.code import ROOT
from ser.errors import SerError
from ser.features.registry import make_group

MOST_GAP = {"baseline": 0.01, "best": 0.01, "fusion": 0.025, "scbamm": 0.04}
"""In UAR. A GPU draws other random numbers, so a network differs as it does between seeds."""
TIMED_EPOCHS, TIMED_CLIPS = 10, 2000


def rows(bench: Bench) -> Iterator[dict[str, str]]:
    from ser.compute.device import pick_device

    whisper = make_group("whisper", {})
    if whisper.record()["device"] != "cuda":
        raise SerError("The part gpu needs a CUDA GPU that torch can use.")
    tests = bench.run(sys.executable, "-m", "pytest", "-q", "tests/compute/test_gpu_path.py")
    yield _row("Tests, with those of graphs and of memory", tests.output.splitlines()[-1], True)

    on_cpu, checkout = _scores(ROOT), bench.checkout()
    networks = ["--force", "--downstream", "pretrain", "scbamm"]
    for mode, stages in (("eager", []), ("graphs", networks)):
        with patch.dict(os.environ, SER_GPU_TRAINING=mode):
            done = bench.run("dvc", "repro", *stages, within=checkout)
        for system, uar in _scores(checkout).items():
            found = f"UAR {uar:.1%} against the CPU's {on_cpu[system]:.1%}; {done.seconds:.0f} s"
            yield _row(f"{system}, {mode}", found, abs(uar - on_cpu[system]) <= MOST_GAP[system])
    clip = next(Path(bench.source("emodb").path or "").rglob("*.wav"))
    # Unless a device is named, one short clip is labelled on the CPU.
    on_host, on_gpu = (_label(bench, checkout, clip, str(own)) for own in ("cpu", pick_device()))
    yield _row("The GPU's model on a CPU and a GPU", f"{on_host}, {on_gpu}", on_host == on_gpu)

    data = checkout / layout.DATA
    plain = bench.part("plain_scbamm", data, 10, TIMED_EPOCHS).result()
    for mode in ("eager", "graphs"):
        with patch.dict(os.environ, SER_GPU_TRAINING=mode):
            ours = bench.part("scbamm", data, 10, TIMED_EPOCHS).result()
        work = f"Paper-size SCBAMM, 10 folds of {TIMED_EPOCHS} epochs, {mode}"
        yield _row(work, f"{ours:.1f} s, {plain / ours:.1f}x plain PyTorch")
    arguments = vars(whisper)["model"], bench.some_clips("emodb"), TIMED_CLIPS
    timed = bench.run(sys.executable, "-m", "benchmarks.whisper_gpu", *arguments)
    yield from (_row("Whisper", line) for line in timed.output.splitlines() if "as fast" in line)


def _scores(folder: Path) -> dict[str, float]:
    summary = json.loads((folder / layout.SUMMARY).read_bytes())
    return {system: summary[system]["uar"] for system in MOST_GAP}


def _label(bench: Bench, checkout: Path, clip: Path, device: str) -> str:
    with patch.dict(os.environ, SER_DEVICE=device):
        done = bench.run("ser", "predict", clip, "--format", "json", within=checkout)
    # Messages may come before and after it.
    found, _ = json.JSONDecoder().raw_decode(done.output, done.output.index("[\n"))
    return str(found[0]["label"])


def _row(check: str, found: str, passed: bool | None = None) -> dict[str, str]:
    return {"Check": check, "Found": found, "": {True: "passed", False: "FAILED", None: ""}[passed]}
