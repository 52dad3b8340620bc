"""All of the GPU's way of training that a CPU can run. The last tests need a GPU."""

import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ser.compute import gpu_streams as turns
from ser.compute.parallel import parallel_map
from ser.errors import SerError
from ser.nn import cuda_graphs as graphs
from ser.nn import training as network
from ser.nn.optimizers import optimizer
from ser.splits.targets import Targets
from ser.systems.fusion import fusion_network, unification
from ser.systems.fusion.inputs import Clips
from ser.systems.scbamm import model as scbamm
from tests.projects import tiny_settings

PARAMS = tiny_settings()
RANDOM = np.random.default_rng(0)
TARGETS = Targets.of("abc" * 13, "x" * 39)
CLIPS = [RANDOM.normal(size=(RANDOM.integers(20, 60), 3)).astype("f4") for _ in range(39)]
GROUPS = Clips.all_of({"egemaps": RANDOM.normal(size=(39, 6)).astype("f4")})


class Tape(TorchDispatchMode):
    """Like a CUDA graph, it replays the kernels on the same tensors, and none of the Python."""

    replays = 0

    def __init__(self, step):
        super().__init__()
        self.calls, self.step, self.loss = [], step, None

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        assert kernel is not torch.ops.aten._local_scalar_dense.default, "reads a value back"
        result = kernel(*args, **kwargs or {})
        self.calls.append((kernel, args, kwargs or {}, result))
        return result

    def __call__(self):
        if self.loss is None:
            with self:
                self.loss = self.step()
            return self.loss
        Tape.replays += 1
        new = {}
        current = partial(tree_map_only, torch.Tensor, lambda t: new.get(id(t), t).detach())
        for kernel, args, kwargs, old in self.calls:
            made = kernel(*current(args), **current(kwargs))
            new |= zip(map(id, tree_leaves(old)), tree_leaves(made), strict=True)
        return new.get(id(self.loss))


def fit_scbamm(seed=0, **changes):
    profile = replace(PARAMS.scbamm.quick, epochs=3, **changes)
    return scbamm.fit([CLIPS], 10, TARGETS, "scbamm", profile, 0.2, seed)[0]


def fit_fusion(kind, optimizer):
    small = {"epochs": 3, "batch_size": 8, "optimizer": optimizer}
    settings = replace(PARAMS.pretrain, kind=kind, **small)
    state, _ = unification.pretrain(
        [GROUPS, GROUPS] if kind == "shla" else [GROUPS], PARAMS.branches, settings, 0
    )
    state, _ = unification.finetune(
        state, GROUPS, TARGETS, replace(PARAMS.finetune, **small), 0.2, 0
    )
    return fusion_network.fit(
        unification.unify(state, GROUPS), TARGETS, replace(PARAMS.fusion, **small), 0.2, 0
    )[0]


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)


@pytest.mark.parametrize(
    "fit", [fit_scbamm, partial(fit_fusion, "dae", "adamw"), partial(fit_fusion, "shla", "sgd")]
)
def test_replayed_steps_train_the_same_weights(fit, monkeypatch):
    eager, Tape.replays = fit(), 0
    taped = contextmanager(lambda step, device: (yield graphs.replayed(step, device, None)))
    monkeypatch.setattr(graphs, "_record", lambda pool, step: Tape(step))
    monkeypatch.setattr(network, "on_device", taped)
    assert_same(fit(), eager)
    assert Tape.replays > 3


def test_fits_that_take_turns_end_as_they_would_alone(monkeypatch):
    order = []
    monkeypatch.setattr(
        turns, "_wait", lambda _: order.append(torch.initial_seed()) or time.sleep(0.05)
    )
    together = list(parallel_map(fit_scbamm, range(3), partial(turns.streams, workers=3)))
    assert len(order) == 9 and order != sorted(order)
    for seed, state in enumerate(together):
        assert_same(state, fit_scbamm(seed))


def test_one_failed_fit_stops_those_that_share_its_gpu(monkeypatch):
    monkeypatch.setattr(turns, "_wait", lambda _: time.sleep(0.01))

    def fit(endless):
        while endless:
            turns.wait_for(torch.device("cpu"))
        raise SerError("Diverged")

    with pytest.raises(SerError, match="Diverged"):
        list(parallel_map(fit, [True, False], partial(turns.streams, workers=2)))


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("adamw", torch.optim.AdamW),
        ("sgd", partial(torch.optim.SGD, momentum=0.9)),
        ("rmsprop", partial(torch.optim.RMSprop, alpha=0.9, eps=1e-7)),
    ],
)
def test_the_optimizers_equal_torchs(name, theirs):
    torch.manual_seed(0)
    ours, rate = [torch.randn(4, 3), torch.randn(3)], torch.tensor(0.0)
    copies = [values.clone() for values in ours]
    update, reference = optimizer(name, ours, rate), theirs(copies, lr=1)
    for step in range(1, 6):
        reference.param_groups[0]["lr"] = rate.fill_(0.1 / step).item()
        for values in copies:
            values.grad = torch.randn_like(values)
        update([values.grad.clone() for values in copies])
        reference.step()
    torch.testing.assert_close(ours, copies)


@pytest.mark.parametrize("shape", [(16, 40), (48, 16)])
def test_muon_equals_torchs(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = [start.clone(), torch.randn(3)], start.clone()
    update = optimizer("muon", ours, torch.tensor(0.1))
    reference = torch.optim.Muon([theirs], 0.1, 0.1, 0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(5):
        theirs.grad = torch.randn(shape)
        update([theirs.grad.clone(), torch.randn(3)])
        reference.step()
    assert (ours[0] - theirs).norm() < 0.03 * (theirs - start).norm()  # torch's is in bfloat16.


@pytest.mark.skipif(not torch.cuda.device_count(), reason="needs a GPU")
def test_graphs_on_streams_train_what_plain_steps_do(monkeypatch):
    monkeypatch.setenv("SER_GPU_TRAINING", "graphs")
    together = list(parallel_map(fit_scbamm, range(3), partial(turns.streams, workers=3)))
    monkeypatch.setenv("SER_GPU_TRAINING", "eager")
    for seed, state in enumerate(together):
        for name, values in fit_scbamm(seed).items():
            np.testing.assert_allclose(state[name], values, atol=1e-3, err_msg=name)


@pytest.mark.skipif(not torch.cuda.device_count(), reason="needs a GPU")
def test_graphs_give_their_memory_back(monkeypatch):
    monkeypatch.setenv("SER_GPU_TRAINING", "graphs")
    reserved = []
    for seed in range(5):
        fit_scbamm(seed)
        reserved.append(torch.cuda.memory_reserved())
    assert reserved[-1] <= reserved[1]
