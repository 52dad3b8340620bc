"""Each line of docs/speed.md."""

import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd

from benchmarks import peer
from benchmarks.bench import CORPORA, Bench
from benchmarks.timing import Run, Usage
from ser.compute.parallel import worker_count
from ser.features.registry import make_group

Row = dict[str, str]
SVM_ONLY = [
    "features.groups=[whisper]",
    "features.whisper.model=openai/whisper-base",
    *(f"systems.{name}=false" for name in ("fusion", "scbamm", "best")),
    "export.system=baseline",
]
SCORES_GOAL = 25
MARGIN = 1.1
"""With --cut-short, nkululeko stops at this multiple of the time that the goal allows it."""


def scores(bench: Bench) -> Iterator[Row]:
    make_group("whisper", {"model": "openai/whisper-base"}).record()  # Downloads are not timed.
    for corpus, title in CORPORA.items():
        table, project = bench.table(corpus), bench.project(bench.source(corpus), *SVM_ONLY)
        ours = bench.run("dvc", "repro", "evaluate", within=project)
        uar = json.loads((project / "metrics" / "summary.json").read_bytes())["baseline"]["uar"]
        theirs = _peer_run(bench, table, "whisper-base", SCORES_GOAL * ours.seconds)
        accuracy = f"UAR {uar:.1%}" + ("" if theirs.stopped else f" against {peer.uar(theirs):.1%}")
        yield row(f"Audio to scores, {title}, {accuracy}", ours, theirs, SCORES_GOAL)


def repro(bench: Bench) -> Iterator[Row]:
    checkout, cold = _default_run(bench)
    changed = bench.run("dvc", "exp", "run", "-S", "model.dropout=0.2", within=checkout)
    theirs = _peer_run(bench, bench.table("emodb"), "whisper-small", 2 * cold.seconds)
    yield row("The default dvc repro, against one SVM", cold, theirs, 2)
    yield row("model.dropout=0.2, against the cold run", changed, cold, 2)
    for stage, usage in cold.stages.items():
        yield row(f"Stage {stage}", usage)
    stored = sum(file.stat().st_size for file in checkout.glob("data/checkpoints/*/*"))
    yield row(f"Checkpoints: {stored / 1e6:.0f} MB")


def whisper(bench: Bench) -> Iterator[Row]:
    for name in ("whisper", "whisper_inner"):
        for title, clips in bench.inputs().items():
            done = bench.part("whisper_rates", name, clips)
            ours, peak = done.result()
            yield row(f"{name}, {title}") | {
                "ser": f"{ours / 1e9:.0f} GFLOP/s",
                "Reference": f"{peak / 1e9:.0f} GFLOP/s",
                "Ratio": f"{ours / peak:.0%}",
                "Goal": "60%",
                "Peak GB": done.gigabytes,
            }


def opensmile(bench: Bench) -> Iterator[Row]:
    for name in ("is10", "egemaps"):
        for title in CORPORA.values():
            clips = bench.inputs()[title]
            ours = _timed(bench.part("extraction", name, clips))
            alone = _timed(bench.part("smile_alone", name, clips), 1 / worker_count())
            yield row(f"{name}, {title}", ours, alone, 1 / 1.2)


def frames(bench: Bench) -> Iterator[Row]:
    for title, clips in bench.inputs().items():
        ours, theirs = bench.part("frames", clips), bench.run(*peer.script("frames", clips))
        yield row(f"Frame features, {title}", _timed(ours), _timed(theirs), 10)


def scbamm(bench: Bench) -> Iterator[Row]:
    data, cores = bench.data("emodb"), worker_count()
    if make_group("whisper", {}).record()["device"] == "cuda":
        ours, plain = (bench.part(side, data, 10, 100) for side in ("scbamm", "plain_scbamm"))
        yield row("10 folds of 100 epochs, GPU", _timed(ours), _timed(plain), 10)
        return
    ours, plain = (bench.part(side, data, cores, 1) for side in ("scbamm", "plain_scbamm"))
    yield row("An epoch, with a fold on each core", _timed(ours), _timed(plain), 3)


def predict(bench: Bench) -> Iterator[Row]:
    checkout, _ = _default_run(bench)
    model, table = checkout / "data" / "model", bench.table("emodb")
    # How long a prediction takes does not depend on how many clips the peer's SVM learnt from.
    few = table[table["emotion"].isin(["anger", "sadness"])].groupby(["fold", "emotion"]).head(1)
    bundle = peer.bundle(few.sort_values("fold")[:12], "whisper-small", bench.new("peer"))
    files = bench.table("ravdess")["file"][:6].tolist()
    ours = bench.run(
        sys.executable, "-m", "benchmarks.parts", "loaded_model", model, *files, within=checkout
    )
    theirs = bench.run(*peer.script("loaded_model", bundle, *files))
    yield row("One clip through a loaded model", _timed(ours), _timed(theirs), 10)

    ours = bench.run("ser", "predict", files[0], within=checkout)
    infer = (peer.python(), "-m", "nkululeko.infer", bundle, "--file", files[0])
    yield row("ser predict on one clip", ours, bench.run(*infer, within=bundle.parent), 2)
    hour = bench.long_recording(3600)
    yield row("ser predict on an hour", bench.run("ser", "predict", hour, within=checkout))


def usage(bench: Bench) -> Iterator[Row]:
    imports = bench.run(sys.executable, "-X", "importtime", "-m", "ser", "--help").output
    heavy = sorted(set(re.findall(r"\| +(torch|pandas)$", imports, re.MULTILINE)))
    title = f"ser --help, which imports {' and '.join(heavy) or 'neither torch nor pandas'}"
    yield row(title, bench.run("ser", "--help")) | {"Peak GB": ""}


@cache
def _default_run(bench: Bench) -> tuple[Path, Run]:
    make_group("whisper", {}).record()
    checkout = bench.checkout()
    cold = bench.run("dvc", "repro", within=checkout)
    bench.commit(checkout)
    return checkout, cold


def _peer_run(bench: Bench, table: pd.DataFrame, encoder: str, needed: float) -> Run:
    limit = MARGIN * needed if bench.cut_short else None
    return peer.cross_validate(table, encoder, bench.new("peer"), limit)


def _timed(done: Run, factor: float = 1) -> Usage:
    """The time that a script measured itself."""
    return Usage(done.result() * factor, done.peak_bytes)


def row(work: str, ours: Usage | None = None, theirs: Usage | None = None, goal: float = 0) -> Row:
    over = "over " * (isinstance(theirs, Run) and theirs.stopped)
    return {
        "Work": work,
        "ser": _duration(ours.seconds) if ours else "",
        "Reference": over + _duration(theirs.seconds) if theirs else "",
        "Ratio": f"{over}{theirs.seconds / ours.seconds:.2f}x" if ours and theirs else "",
        "Goal": f"{goal:.2g}x" if goal else "",
        "Peak GB": " / ".join(side.gigabytes for side in (ours, theirs) if side),
    }


def _duration(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"


PARTS = {
    part.__name__: part
    for part in (usage, whisper, opensmile, frames, scbamm, scores, repro, predict)
}
