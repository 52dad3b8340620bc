"""Choosing a device, on imitated GPUs."""

import weakref
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest
import torch

from ser.compute import device, work
from ser.compute.gpu_streams import streams
from ser.compute.parallel import processes
from ser.compute.work import Work
from ser.corpora.synthetic import speak
from ser.errors import SerError
from ser.features import whisper
from ser.nn import cuda_graphs as graphs
from tests.projects import tiny_whisper

OLD_DRIVER = RuntimeError(
    "The NVIDIA driver on your system is too old (found version 11040). Please update it."
)
OLD_CARD = torch.AcceleratorError("CUDA error: no kernel image is available\nSearch for it")
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB.")


@pytest.fixture
def gpus(monkeypatch):
    """Give the machine a GPU for each argument: the error that using it raises, or None."""
    ones = torch.ones

    def install(*faults):
        def imitation(*shape, device=None, **options):
            if device is not None and device.type == "cuda" and faults[device.index]:
                raise faults[device.index]
            return ones(*shape, **options)

        monkeypatch.setattr(torch, "ones", imitation)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)

    monkeypatch.delenv("SER_DEVICE", raising=False)
    device._choose.cache_clear()
    yield install
    device._choose.cache_clear()


@pytest.mark.parametrize(
    ("fault", "reason"), [(OLD_DRIVER, "too old"), (OLD_CARD, "no kernel"), (FULL, "out of memory")]
)
def test_a_gpu_that_cannot_be_used_means_the_cpu_and_one_line(gpus, capsys, fault, reason):
    gpus(fault)
    assert device.pick_device() == device.pick_device() == torch.device("cpu")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Using the CPU") and reason in line


def test_features_and_folds_then_run_as_without_it(gpus, tmp_path):
    group, clip = whisper.Group(str(tiny_whisper(tmp_path))), speak("anger", 1, 1)
    gpus()
    expected = group.load()(clip)
    gpus(OLD_DRIVER)
    np.testing.assert_array_equal(group.load()(clip), expected)
    assert Work("all", fits=4).pool().func is processes


def test_the_first_gpu_that_works_is_taken(gpus, capsys):
    gpus(OLD_CARD, None, None)
    assert device.pick_device() == torch.device("cuda:1")
    assert "Using cuda:1, as torch cannot use cuda:0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("cuda:1", "cannot use cuda:1 .*out of memory"),
        ("cuda:2", "has: cpu, cuda:0, cuda:1"),
        ("gpu", "has: cpu"),
    ],
)
def test_a_named_device_that_cannot_be_used_is_an_error(gpus, monkeypatch, setting, message):
    gpus(None, FULL)
    monkeypatch.setenv("SER_DEVICE", setting)
    with pytest.raises(SerError, match=f"SER_DEVICE is '{setting}'.*{message}"):
        device.pick_device()


def test_apples_gpu_is_used_only_when_named(gpus, monkeypatch, capsys):
    gpus()
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert device.pick_device() == torch.device("cpu")
    monkeypatch.setenv("SER_DEVICE", "mps")
    assert device.pick_device() == torch.device("mps")
    assert "never been tried" in capsys.readouterr().err


def test_graphs_and_streams_are_a_choice(monkeypatch):
    monkeypatch.setattr(work, "_free_gpu_memory", lambda: 10**11)
    assert Work("all", fits=4).pool().keywords["start_method"] == "spawn"
    with graphs.on_device(lambda batch: batch.device.type, torch.device("meta")) as run:
        assert run(torch.ones(1)) == "meta"
    monkeypatch.setenv("SER_GPU_TRAINING", "Graphs")
    assert Work("all", fits=4).pool().func is streams
    monkeypatch.setenv("SER_GPU_TRAINING", "fast")
    with pytest.raises(SerError, match="eager or graphs"):
        Work("all", fits=4).pool()


def test_naming_the_cpu_tries_no_gpu(gpus, monkeypatch):
    gpus(KeyboardInterrupt("CUDA was started"))
    monkeypatch.setenv("SER_DEVICE", "cpu")
    assert device.pick_device() == torch.device("cpu")


@pytest.mark.parametrize("generations", [(7, 8), (9, 6)])
def test_bfloat16_follows_the_chosen_gpu(monkeypatch, generations):
    def properties(gpu):
        return mock.Mock(major=generations[getattr(gpu, "index", gpu)], minor=0)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    assert device.has_bfloat16(torch.device("cuda:1")) == (generations[1] >= 8)


def test_a_fits_graphs_are_dropped_before_the_cache_is_emptied(monkeypatch):
    def replayed(step, device, pool):
        made.append(weakref.ref(graph := lambda *batch: step(*batch)))
        return graph

    made, alive_when_emptied = [], []
    cuda = mock.Mock(device=nullcontext, stream=nullcontext)
    cuda.empty_cache = lambda: alive_when_emptied.append(made[0]() is not None)
    monkeypatch.setenv("SER_GPU_TRAINING", "graphs")
    monkeypatch.setattr(graphs, "replayed", replayed)
    monkeypatch.setattr(graphs, "_thread", type(graphs._thread)())
    monkeypatch.setattr(torch, "cuda", cuda)
    with graphs.on_device(abs, torch.device("cuda:1")) as run:
        assert run(-2) == 2
    assert alive_when_emptied == [False]
    cuda.Stream.assert_called_once_with(torch.device("cuda:1"))
