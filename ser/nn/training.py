"""The training loop and the weight handling that all networks share."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn

from ser.compute.device import has_bfloat16, pick_device, tensor
from ser.compute.gpu_streams import wait_for
from ser.core.state import State
from ser.errors import SerError
from ser.nn.cuda_graphs import on_device
from ser.nn.optimizers import optimizer
from ser.nn.settings import Schedule
from ser.splits.targets import Targets

Batch = tuple[Tensor, ...]
Trained = tuple[State, np.ndarray]
"""Weights, and the loss in each epoch."""
LEAK = 0.01
FEWEST_MIXED = 150_000
"""A network with fewer weights loses more time in converting them than bfloat16 saves."""


def train(
    network: nn.Module,
    loss_of: Callable[..., Tensor],
    batches: Callable[[], Iterable[Batch]],
    schedule: Schedule,
    decay: bool = True,
) -> np.ndarray:
    """Train on a fresh `batches()` each epoch, and return each epoch's mean loss.

    A GPU replays `loss_of(*batch)`, so all that varies between steps must be in the batch.
    """
    device = pick_device()
    torch.backends.cudnn.deterministic = True
    parameters: list[Tensor] = [*network.to(device).train().parameters()]
    rate = torch.tensor(schedule.learning_rate, dtype=torch.float32, device=device)
    update = optimizer(schedule.optimizer, parameters, rate)
    mixed = has_bfloat16(device) and sum(map(Tensor.numel, parameters)) >= FEWEST_MIXED

    def step(*batch: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed, cache_enabled=False):
            loss = loss_of(*batch)
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            update([gradient.contiguous() for gradient in gradients])
        return loss.detach()

    curve = []
    with on_device(step, device) as run:
        for epoch in range(schedule.epochs):
            if decay:
                share = (1 + math.cos(math.pi * epoch / schedule.epochs)) / 2
                rate.fill_(schedule.learning_rate * share)
            mean = torch.stack([run(*batch) for batch in batches()]).mean()
            wait_for(device)
            curve.append(mean.item())
            if not math.isfinite(curve[-1]):
                raise SerError(
                    f"Training diverged. Lower its learning_rate, {schedule.learning_rate}."
                )
    network.eval()
    return np.array(curve)


def shuffled(clips: int, schedule: Schedule) -> Callable[[], Iterable[Batch]]:
    """Batches that hold just row numbers, of even size."""
    return lambda: zip(torch.randperm(clips).tensor_split(math.ceil(clips / schedule.batch_size)))


def class_loss(targets: Targets, smoothing: float = 0.0) -> Callable[[Tensor, Tensor], Tensor]:
    """Cross-entropy of the scores of some rows, with all classes counting alike, as in UAR."""
    weights = tensor(targets.balancing_weights()[targets.labels])
    labels = torch.tensor(targets.labels, device=weights.device)

    def loss(scores: Tensor, rows: Tensor) -> Tensor:
        each = nn.functional.cross_entropy(
            scores, labels[rows], reduction="none", label_smoothing=smoothing
        )
        return (each * weights[rows]).mean()

    return loss


def weights_of(network: nn.Module) -> State:
    return halved({name: value.cpu().numpy() for name, value in network.state_dict().items()})


def halved(weights: State) -> State:
    """Half precision halves every checkpoint. Predictions use these rounded weights too."""
    with np.errstate(over="ignore"):
        state = {name: value.astype(np.float16) for name, value in weights.items()}
    if not all(np.isfinite(value).all() for value in state.values()):
        raise SerError("Training diverged. Lower this stage's learning_rate.")
    return state


def restore(network: nn.Module, weights: State) -> None:
    network.load_state_dict({name: tensor(value) for name, value in weights.items()}, assign=True)
    network.eval()
