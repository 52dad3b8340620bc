"""`dvc repro`, stopped at a chosen write and run again."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ser.cache import cache_root
from ser.files import made_once
from ser.project import creation
from ser.settings import Source
from tests.projects import TINY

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
RESULTS = {"audio": 144, "frames": 144, "folds": 3}


def start(folder, cache, strike=None):
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "SER_CACHE": str(cache),
    }
    if strike:
        (hooks := folder.parent / "hooks").mkdir()
        (hooks / "sitecustomize.py").write_text(SABOTEUR)
        environment |= {"PYTHONPATH": str(hooks), "STRIKE": strike}
    return subprocess.Popen(
        ["dvc", "repro", "scbamm"], cwd=folder, env=environment, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True,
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
    creation.init(folder, Source("synthetic"), [*changes, "scbamm.quick.epochs=2"])
    return folder


@pytest.fixture(scope="module")
def uninterrupted(fresh):
    folder = shutil.copytree(fresh, fresh.with_name("uninterrupted"))
    return predictions(start(folder, cache_root()), folder)


@pytest.fixture
def cache(uninterrupted, tmp_path):
    """Empty but for what is slow to make and not under test."""
    for name in ("corpora", "results/filter_banks"):
        shutil.copytree(cache_root() / name, tmp_path / "cache" / name)
    return tmp_path / "cache"


@pytest.mark.parametrize(
    ("strike", "finished", "message"),
    [
        ("results/audio 50 SIGKILL", 48, ""),
        ("results/frames 50 SIGKILL", 144 + 50, ""),
        ("results/folds 2 SIGKILL", 288 + 2, ""),
        ("results/folds 1 SIGINT", 288 + 1, "Interrupted"),
        ("results/frames 50 ENOSPC", 144 + 50, "Free some disk space"),
        ("predictions/scbamm 0 ENOSPC", 288 + 3, "Free some disk space"),
    ],
)
def test_a_rerun_keeps_what_was_finished_and_ends_the_same(
    fresh, uninterrupted, cache, tmp_path, strike, finished, message
):
    folder = shutil.copytree(fresh, tmp_path / "project")
    stopped = start(folder, cache, strike)
    output = stopped.communicate(timeout=300)[0]
    assert stopped.returncode != 0 and message in output and "Traceback" not in output, output
    before = kept(cache)
    assert finished <= len(before) <= finished + 4
    for table in folder.glob("data/**/*.parquet"):
        assert ".partial-" in str(table) or len(pd.read_parquet(table))

    assert predictions(start(folder, cache), folder).equals(uninterrupted)
    assert before.items() <= kept(cache).items()
    assert not list(folder.glob("data/**/.partial-*"))


def test_two_experiments_at_once_share_one_cache(fresh, uninterrupted, cache, tmp_path):
    shutil.rmtree(cache / "corpora")
    folders = [shutil.copytree(fresh, tmp_path / name) for name in ("one", "two")]
    for run, folder in [(start(folder, cache), folder) for folder in folders]:
        assert predictions(run, folder).equals(uninterrupted)
    assert len(kept(cache)) == sum(RESULTS.values())


def test_a_killed_download_is_made_again_and_cleared_away(tmp_path):
    script = """
import os, pathlib, sys
from ser.files import made_once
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
