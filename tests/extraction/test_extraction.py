"""The per-clip cache: nothing twice, and nothing stale."""

import gc
import importlib
import os
import shutil
import sys
from functools import partial

import numpy as np
import pytest

from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.compute.parallel import parallel_map, processes
from ser.core import code
from ser.core.cache import Cache, cache_usage, clear_cache
from ser.corpora.synthetic import speak
from ser.extraction.extract import extract
from ser.features import whisper
from tests.projects import tiny_whisper

PLAIN = Preprocessed(AudioSettings(False, False))
SOURCE = """
from dataclasses import dataclass
import numpy as np
from ser.features.base import FeatureGroup

CALLS = []

@dataclass(frozen=True)
class Group(FeatureGroup):
    power: int = 1
    def columns(self): return ["level"]
    def record(self): return {"power": self.power}
    def load(self): return self.level
    def level(self, samples):
        CALLS.append(1)
        return np.array([FACTOR * np.abs(samples).max() ** self.power], np.float32)
"""


@pytest.fixture
def loudness(tmp_path, monkeypatch):
    """Write and import a new feature group, in a copy of the source."""
    shutil.copytree(code.ROOT / "ser", tmp_path / "ser")
    monkeypatch.setattr(code, "ROOT", tmp_path)
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(factor):
        (tmp_path / "loudness.py").write_text(SOURCE.replace("FACTOR", str(factor)))
        sys.modules.pop("loudness", None)
        importlib.invalidate_caches()
        return importlib.import_module("loudness")

    yield write
    sys.modules.pop("loudness", None)


def levels(group, heights, prepare=PLAIN):
    wave = np.resize(np.float32([1, -1]), 1600)
    clips = [(f"clip{n}", wave * height) for n, height in enumerate(heights)]
    return [values.item() for _, values in extract(group, prepare, clips)]


def test_adding_ten_clips_extracts_ten(loudness):
    module = loudness(1)
    levels(module.Group(), range(1, 31))
    module.CALLS.clear()
    assert levels(module.Group(), range(40, 0, -1)) == list(range(40, 0, -1))
    assert len(module.CALLS) == 10
    assert cache_usage()["loudness"][0] == 40
    clear_cache()
    assert not cache_usage()


def test_clips_that_were_extracted_together_are_found_one_by_one(loudness, tmp_path):
    module = loudness(1)
    module.Group.seconds_at_once = lambda group, record: 1
    assert levels(module.Group(), range(1, 31)) == list(range(1, 31))
    first, second, _ = sorted(tmp_path.glob("cache/results/loudness/*/*"))
    module.CALLS.clear()
    assert levels(module.Group(), range(40, 0, -3)) == list(range(40, 0, -3))
    assert len(module.CALLS) == 4
    first.write_bytes(first.read_bytes()[:-1])
    second.write_bytes(b"")
    assert levels(module.Group(), range(1, 31)) == list(range(1, 31))
    assert len(module.CALLS) == 4 + 1 + 10
    second.unlink()
    clear_cache()
    assert not list(tmp_path.glob("cache/results/*"))


def test_changed_audio_settings_or_code_is_never_a_stale_hit(loudness):
    module = loudness(1)
    assert levels(module.Group(), [2]) == [2]
    assert levels(module.Group(), [3]) == [3]
    assert levels(module.Group(power=2), [3]) == [9]
    levelled = Preprocessed(AudioSettings(False, True))
    assert levels(module.Group(), [3], levelled) == pytest.approx([0.05])
    assert levels(loudness(10).Group(), [3]) == [30]


def test_other_weights_in_the_same_folder_are_no_stale_hit(tmp_path):
    clips = [("clip", speak("anger", 1, 1))]
    results = []
    for seed in (0, 1):
        group = whisper.Group(str(tiny_whisper(tmp_path, seed)))
        results += [values for _, values in extract(group, PLAIN, clips)]
    assert not np.allclose(*results)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1] + b"\x01"])
def test_a_damaged_entry_is_computed_again(damage):
    cache = Cache("test", "damage")
    cache.put("key", {"values": np.zeros(4)})
    entry = cache.folder / "key"
    entry.write_bytes(damage(entry.read_bytes()))
    (result,) = cache.map(lambda item: {"values": np.full(4, item)}, [("key", 7)])
    assert list(result["values"]) == list(cache.get("key")["values"]) == [7] * 4


def test_the_map_keeps_order_and_reads_only_a_little_ahead(monkeypatch):
    monkeypatch.setenv("SER_WORKERS", "2")
    items = iter(range(1000))
    results = parallel_map(lambda item: item * 2, items)
    assert [next(results) for _ in range(3)] == [0, 2, 4]
    assert next(items) < 50


class Litter:
    """Garbage whose clean-up only its own process can do, like a decoder's threads."""

    def __init__(self, witness):
        self.itself, self.witness, self.owner = self, witness, os.getpid()

    def __del__(self):
        if os.getpid() != self.owner:
            self.witness.touch()


def test_workers_leave_the_parents_garbage_alone(tmp_path):
    gc.collect()
    Litter(tmp_path / "collected")
    list(parallel_map(gc.collect, [2], partial(processes, workers=1)))
    assert not (tmp_path / "collected").exists()
