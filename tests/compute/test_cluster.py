"""The same run here and on a two-node Ray cluster."""

import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, suppress
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest

import ser
from ser.core.code import ROOT
from ser.corpora.synthetic import generate, speak, write_wav
from ser.errors import SerError
from ser.extraction.extract import UNPREPARED, extract
from ser.features import whisper
from ser.features.loading import loaded
from tests.projects import SYSTEMS, Project, tiny_whisper

pytest.importorskip("ray", reason="needs the ray extra")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # Even with usage statistics off, Ray asks the clouds' metadata addresses unless it finds this
    # file, and sends one report. That goes to a port of our own, which takes no connection.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with socket.socket() as closed, tempfile.TemporaryDirectory() as short_path:
        closed.bind(("127.0.0.1", 0))
        shared = {
            "HOME": str(home),
            "no_proxy": "127.0.0.1",
            "RAY_TMPDIR": short_path,
            "RAY_AUTH_MODE": "token",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Loopback only.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
        }
        with subprocess.Popen(
            [sys.executable, ROOT / "tests" / "ray_cluster.py"],
            cwd=home, env=os.environ | shared | {"SER_CACHE": str(home / "cache")},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        ) as nodes:  # fmt: skip
            started = json.loads(next(line for line in nodes.stdout if line.startswith("{")))
            own = {"SER_CLUSTER": started["address"], "SER_CACHE": str(home / "driver_cache")}
            # One driver for all tests, since each would get new workers that import torch again.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as driver:
                with mock.patch.dict(os.environ, shared | own):
                    driver.submit(int)  # It starts here, so that Ray is imported with the guards.
                yield SimpleNamespace(
                    submit=driver.submit,
                    second_node=psutil.Process(started["second_node"]),
                    cache=home / "cache",
                    driver_cache=home / "driver_cache",
                )


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    generate(folder / "audio", 4, 2)
    changes = {
        "corpus.path": str(folder / "audio"),
        "features.groups": ["egemaps", "whisper"],
        "features.whisper.model": str(tiny_whisper(folder / "whisper")),
        "scbamm.input": "whisper",  # Spares each worker librosa's start-up.
        "best.groups": ["whisper_inner"],
    }
    project = Project(folder, changes).run()
    project.changes = changes
    return project


def predict(model, within):
    with chdir(within):
        return ser.load(model).predict(["clips", "absent.wav"])


def extract_with(weights, within):
    with chdir(within):
        return list(extract(whisper.Group(weights), UNPREPARED, []))


def run_project(folder, changes):
    Project(folder, changes).run()


def busy_worker(node, run):
    while not run.done():
        for worker in node.children(recursive=True):
            with suppress(psutil.Error):
                if worker.cmdline()[:1] == ["ray::_run"]:
                    return worker
        time.sleep(0.005)
    pytest.fail("The node ran no task.")


def test_batch_prediction_needs_no_shared_recordings(cluster, local, tmp_path):
    """The paths are relative, and the workers run in another folder."""
    clips = tmp_path / "clips"
    write_wav(clips / "long.wav", speak("sadness", "s01", 1, 32))
    write_wav(clips / "short.wav", speak("anger", "s01", 1))
    (clips / "cut.wav").write_bytes((clips / "short.wav").read_bytes()[:-10_000])
    (clips / "empty.wav").touch()
    (clips / "text.wav").write_text("This is no recording.")
    there = cluster.submit(predict, local.data / "model", tmp_path)
    here = predict(local.data / "model", tmp_path)
    assert there.result(300) == here
    assert [bool(p.error) for p in here] == [False, True, False, False, True, True]
    assert "cut.wav is cut off" in here[0].marks[1] and here[2].segments
    assert (cluster.cache / "results" / "whisper_padding").is_dir()  # So the workers did the work.


def test_weights_that_a_node_lacks_are_named(cluster, local, tmp_path):
    shutil.copytree(local.folder / "whisper", tmp_path / "mine")
    with pytest.raises(SerError, match=r"On a node of the cluster.*\./mine is no folder"):
        cluster.submit(extract_with, "./mine", tmp_path).result(300)


def test_a_run_that_loses_a_worker_and_then_a_node_gives_the_local_predictions(
    cluster, local, tmp_path
):
    run = cluster.submit(run_project, tmp_path, local.changes)
    for begun, victims in (
        (cluster.driver_cache / "results" / "egemaps", []),
        (tmp_path / "data" / "checkpoints" / "baseline", [cluster.second_node]),
    ):
        while not run.done() and not begun.exists():
            time.sleep(0.01)
        for victim in (busy_worker(cluster.second_node, run), *victims):
            victim.kill()
    run.result(400)
    remote = Project(tmp_path, local.changes)
    for system in SYSTEMS:
        assert remote.predictions(system).equals(local.predictions(system))
    assert {kind.name for kind in cluster.cache.glob("results/*")} <= {
        "whisper_padding",
        "filter_banks",
        "digests",
        "speech",
    }


def test_a_cluster_that_is_down_is_named_at_once(local, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SER_CLUSTER", f"127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(SerError, match=r"Cannot join the cluster 127\.0\.0\.1.*ray start"):
            ser.load(local.data / "model").predict(local.folder / "audio")


def test_a_worker_that_would_give_other_values_fills_no_cache(local):
    group = whisper.Group(str(local.folder / "whisper"), "float32")
    first_workers = json.dumps(group.record() | {"precision": "bfloat16"})
    with pytest.raises(SerError, match="precision float32, not bfloat16"):
        loaded(group, first_workers, exactly=True)
