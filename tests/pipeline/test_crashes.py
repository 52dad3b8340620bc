"""`dvc repro`, stopped at a chosen write and run again."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ser.core.code import ROOT
from ser.core.files import made_once
from ser.corpora.settings import Source
from ser.project import creation
from tests.projects import QUICK_DVC, TINY, heed_ctrl_c

# Python runs this in every process of the run. It strikes as a file is about to get its name.
SABOTEUR = """
import errno, os, signal, sys, time

place, left, fault = os.environ["STRIKE"].split()
left = int(left)

def strike(event, arguments):
    global left
    if event == "os.rename" and place in str(arguments[1]):
        left -= 1
        if left < 0 and fault == "ENOSPC":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))
        if left == -1:
            os.killpg(0, getattr(signal, fault))
            time.sleep(1)

sys.addaudithook(strike)
"""
TWO_CLASSES = "corpus.classes={happiness: null, neutral: null}"
RESULTS = {"audio": 72, "frames": 72 + 3, "folds": 3}  # Three probes join the clips.
# Each run goes on from the one before: its strike, the results finished by then, and its message.
STRIKES = [
    ("results/audio 25 SIGKILL", 23, ""),
    ("results/frames 25 SIGKILL", 72 + 25, ""),
    ("results/frames 25 ENOSPC", 72 + 50, "Free some disk space"),
    ("results/folds 1 SIGINT", 147 + 1, "Interrupted"),
    ("results/folds 1 SIGKILL", 147 + 2, ""),
    ("predictions/scbamm 0 ENOSPC", 147 + 3, "Free some disk space"),
]


def start(folder, cache, strike=None):
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(map(str, [QUICK_DVC, ROOT])),
        "SER_CACHE": str(cache),
    }
    if strike:
        (hooks := folder.parent / "hooks").mkdir(exist_ok=True)
        quick = (QUICK_DVC / "sitecustomize.py").read_text()
        (hooks / "sitecustomize.py").write_text(quick + SABOTEUR)
        environment |= {"PYTHONPATH": os.pathsep.join([str(hooks), str(ROOT)]), "STRIKE": strike}
    return subprocess.Popen(
        ["dvc", "repro", "scbamm"], cwd=folder, env=environment, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True,
        preexec_fn=heed_ctrl_c,
    )  # fmt: skip


def predictions(run, folder):
    output = run.communicate(timeout=300)[0]
    assert run.returncode == 0, output
    return pd.read_parquet(folder / "data/predictions/scbamm.parquet")


def kept(cache):
    """Each cached result, and which writing of it this is."""
    files = [file for kind in RESULTS for file in cache.glob(f"results/{kind}/*/[!.]*")]
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes") / "fresh"
    changes = [f"{name}={value}" for name, value in TINY.items() if "hidden" not in name]
    creation.init(folder, Source("synthetic"), [*changes, TWO_CLASSES, "scbamm.quick.epochs=2"])
    return folder


@pytest.fixture(scope="module")
def side_by_side(fresh):
    """The predictions of two uninterrupted runs at once, and the cache that they shared."""
    folders = [shutil.copytree(fresh, fresh.with_name(name)) for name in ("one", "two")]
    cache = fresh.with_name("cache")
    runs = [(start(folder, cache), folder) for folder in folders]
    return [predictions(run, folder) for run, folder in runs], cache


def test_two_experiments_at_once_share_one_cache(side_by_side):
    (one, two), cache = side_by_side
    assert one.equals(two)
    assert len(kept(cache)) == sum(RESULTS.values())


def test_each_rerun_keeps_what_was_finished_and_the_last_ends_the_same(
    fresh, side_by_side, tmp_path
):
    (uninterrupted, _), shared = side_by_side
    folder, cache = shutil.copytree(fresh, tmp_path / "project"), tmp_path / "cache"
    shutil.copytree(shared / "corpora", cache / "corpora")  # Slow to make, and not under test.
    before = {}
    for strike, finished, message in STRIKES:
        stopped = start(folder, cache, strike)
        output = stopped.communicate(timeout=300)[0]
        assert stopped.returncode != 0 and message in output and "Traceback" not in output, output
        assert before.items() <= kept(cache).items(), strike
        before = kept(cache)
        assert finished <= len(before) <= finished + 4, strike
        for table in folder.glob("data/**/*.parquet"):
            assert ".partial-" in str(table) or "id" in pd.read_parquet(table)
        staged = subprocess.check_output(["git", "add", "--dry-run", "."], cwd=folder, text=True)
        assert "data/" not in staged, strike

    assert predictions(start(folder, cache), folder).equals(uninterrupted)
    assert before.items() <= kept(cache).items()
    assert not list(folder.glob("data/**/.partial-*"))


def test_a_killed_download_is_made_again_and_cleared_away(tmp_path):
    script = """
import os, pathlib, sys
from ser.core.files import made_once
def half(folder):
    folder.mkdir()
    (folder / "first").touch()
    os.kill(os.getpid(), 9)
made_once(pathlib.Path(sys.argv[1]), half)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "corpus"]).returncode == -9
    assert list(tmp_path.glob(".partial-*/corpus/first"))
    assert not list(made_once(tmp_path / "corpus", Path.mkdir).iterdir())
    assert not list(tmp_path.glob(".partial-*"))
