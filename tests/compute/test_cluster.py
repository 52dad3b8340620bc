"""The same run here and on a two-node Ray cluster."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

import ser
from ser.core.code import ROOT
from ser.corpora.synthetic import generate, speak, write_wav
from ser.errors import SerError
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
            yield SimpleNamespace(
                environment=os.environ | shared | {"SER_CLUSTER": started["address"]},
                second_node=psutil.Process(started["second_node"]),
                cache=home / "cache",
            )


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    generate(folder / "audio", 4, 4)
    changes = {
        "corpus.path": str(folder / "audio"),
        "features.groups": ["egemaps", "whisper"],
        "features.whisper.model": str(tiny_whisper(folder / "whisper")),
        "best.groups": ["whisper_inner"],
    }
    project = Project(folder, changes).run()
    project.changes = changes
    return project


def busy_worker(node, run):
    while run.poll() is None:
        for worker in node.children(recursive=True):
            with suppress(psutil.Error):
                if worker.cmdline()[:1] == ["ray::_run"]:
                    return worker
        time.sleep(0.005)
    pytest.fail("The node ran no task.")


def test_batch_prediction_needs_no_shared_recordings(cluster, local, tmp_path):
    """The paths are relative, and the workers run in another folder."""
    shutil.copytree(local.folder / "audio" / "anger", tmp_path / "clips")
    write_wav(tmp_path / "clips" / "long.wav", speak("sadness", "s01", 1, 45))
    (tmp_path / "clips" / "empty.wav").touch()
    (tmp_path / "clips" / "text.wav").write_text("This is no recording.")
    command = [sys.executable, "-m", "ser", "predict", "clips", "absent.wav", "--format", "json"]
    here, there = (
        subprocess.run(
            [*command, "--model", local.data / "model"],
            cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300,
        )
        for environment in (None, cluster.environment)
    )  # fmt: skip
    assert len(json.loads(here.stdout)) == 17
    assert (there.stdout, there.returncode) == (here.stdout, 1)
    errors = [
        [x for x in run.stderr.splitlines() if x.startswith("Error")] for run in (here, there)
    ]
    assert errors[0] == errors[1] and len(errors[0]) == 4
    assert (cluster.cache / "results" / "whisper_padding").is_dir()  # So the workers did the work.


def test_weights_that_a_node_lacks_are_named(cluster, local, tmp_path):
    shutil.copytree(local.folder / "whisper", tmp_path / "mine")
    script = """
from ser.errors import messages_only
from ser.extraction.extract import extract
from ser.features.whisper import Group
with messages_only():
    list(extract(Group("./mine"), None, []))
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path, env=cluster.environment, capture_output=True, text=True, timeout=300,
    )  # fmt: skip
    assert "On a node of the cluster" in done.stderr and "./mine is no folder" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_run_that_loses_a_worker_and_then_a_node_gives_the_local_predictions(
    cluster, local, tmp_path
):
    script = (
        f"from tests.projects import *; Project(Path({str(tmp_path)!r}), {local.changes}).run()"
    )
    environment = cluster.environment | {"SER_CACHE": str(tmp_path / "cache")}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, env=environment) as run:
        for begun, victims in (
            ("cache/results/egemaps", []),
            ("data/checkpoints/baseline", [cluster.second_node]),
        ):
            while run.poll() is None and not (tmp_path / begun).exists():
                time.sleep(0.01)
            for victim in (busy_worker(cluster.second_node, run), *victims):
                victim.kill()
        assert run.wait(timeout=400) == 0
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
