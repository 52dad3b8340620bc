"""`ser predict` on one short recording, which runs a cached graph and not torch."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import ser
from ser.audio import RATE
from ser.core.cache import cache_usage, clear_cache
from ser.core.code import ROOT
from ser.corpora.synthetic import speak
from ser.errors import SerError
from ser.prediction.model import Model

CLIP = "clips/anger/s01_anger_01.wav"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SER_DEVICE", raising=False)
    return tmp_path / "cache"


def once(folder, *recording):
    return Model(folder, once=True).predict(*recording).probabilities


def test_the_command_gives_torchs_answer_without_importing_it(packed, source, home, cache):
    wanted = pytest.approx(source[1][0]["probabilities"], abs=1e-4)
    assert once(packed, home / CLIP) == wanted
    words = ["-X", "importtime", "-m", "ser", "predict", home / CLIP, "--model", packed]
    done = subprocess.run(
        [sys.executable, *words, "--format=json"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        check=True,
        text=True,
    )
    assert json.loads(done.stdout)[0]["probabilities"] == wanted
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported and not imported & {"torch", "pandas", "sklearn"}


def test_a_damaged_graph_is_made_again_and_can_be_cleared(packed, home, cache):
    first = once(packed, home / CLIP)
    (graph,) = cache.glob("results/graphs/*/graph")
    whole = graph.read_bytes()
    for damaged in (b"", whole[:-9] + bytes(9), whole[:999]):
        graph.write_bytes(damaged)
        assert once(packed, home / CLIP) == first and graph.stat().st_size == len(whole)
    clear_cache()
    assert not graph.exists()


def test_other_weights_are_refused_although_a_graph_is_cached(packed, home, cache, tmp_path):
    once(copy := shutil.copytree(packed, tmp_path / "copy"), home / CLIP)
    (file,) = copy.glob("weights/*/model.safetensors")
    save_file({name: 2 * values for name, values in load_file(file).items()}, file)
    with pytest.raises(SerError, match=r"weights|damaged|changed"):
        once(copy, home / CLIP)


def test_long_audio_and_a_cache_that_cannot_be_written_go_through_torch(packed, home, cache):
    long = np.concatenate([speak("anger", 1, take, 4.0) for take in range(9)])
    assert once(packed, long, RATE) == ser.load(packed).predict(long, RATE).probabilities
    assert "graphs" not in cache_usage()
    shutil.rmtree(cache)
    cache.touch()
    assert once(packed, home / CLIP) == ser.load(packed).predict(home / CLIP).probabilities
