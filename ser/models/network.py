"""The training loop and the weight handling that all networks share."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from ser.device import has_bfloat16, pick_device
from ser.errors import SerError
from ser.models.state import State
from ser.models.targets import Targets
from ser.settings import Schedule

Network = TypeVar("Network", bound=nn.Module)
LEAK = 0.01


class Dropout(nn.Dropout):
    """Draws 16 random bits a value. On a CPU, torch's own takes a third of SCBAMM's time."""

    def forward(self, values: Tensor) -> Tensor:
        return values * kept(values, self.p) / (1 - self.p) if self.training and self.p else values


def kept(values: Tensor, dropped: float) -> Tensor:
    """Ones in the shape of `values`, with that share of them zero."""
    words = torch.empty(math.ceil(values.numel() / 4), dtype=torch.int64, device=values.device)
    draws = words.random_(-(2**63), None).view(torch.int16)[: values.numel()]
    return (draws >= int(dropped * 2**16) - 2**15).view(values.shape).to(values.dtype)


def train(
    network: nn.Module,
    loss_of: Callable[[Any], Tensor],
    batches: Callable[[], Sequence[Any]],
    schedule: Schedule,
    *,
    decay: bool = True,
) -> np.ndarray:
    """Train on a fresh `batches()` each epoch, and return each epoch's mean loss."""
    device = pick_device()
    torch.backends.cudnn.deterministic = True
    network.to(device).train()
    optimizer = _optimizer(network.parameters(), schedule)
    mixed = has_bfloat16(device)
    curve = []
    for epoch in range(schedule.epochs):
        if decay:
            share = (1 + math.cos(math.pi * epoch / schedule.epochs)) / 2
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * share
        losses = []
        for batch in batches():
            with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
                loss = loss_of(batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        curve.append(torch.stack(losses).mean().item())
        if not math.isfinite(curve[-1]):
            raise SerError(f"Training diverged. Lower its learning_rate, {schedule.learning_rate}.")
    network.eval()
    return np.array(curve)


def shuffled(clips: int, schedule: Schedule) -> Callable[[], Sequence[Tensor]]:
    """Batches of row numbers, of even size."""
    return lambda: torch.randperm(clips).tensor_split(math.ceil(clips / schedule.batch_size))


def class_loss(targets: Targets, smoothing: float = 0.0) -> Callable[[Tensor, Tensor], Tensor]:
    """Cross-entropy of the scores of some rows, with all classes counting alike, as in UAR."""
    weights = tensor(targets.balancing_weights()[targets.labels])
    labels = torch.from_numpy(targets.labels).to(weights.device)

    def loss(scores: Tensor, rows: Tensor) -> Tensor:
        each = nn.functional.cross_entropy(
            scores, labels[rows], reduction="none", label_smoothing=smoothing
        )
        return (each * weights[rows]).mean()

    return loss


def tensor(values: np.ndarray) -> Tensor:
    return torch.from_numpy(np.require(values, np.float32, "W")).to(pick_device())


def weights_of(network: nn.Module) -> State:
    """Half precision halves every checkpoint. Predictions use these rounded weights too."""
    state = {name: value.cpu().half().numpy() for name, value in network.state_dict().items()}
    if not all(np.isfinite(value).all() for value in state.values()):
        raise SerError("Training diverged. Lower this stage's learning_rate.")
    return state


def restore(network: Network, weights: State) -> Network:
    network.load_state_dict({name: tensor(value) for name, value in weights.items()}, assign=True)
    return network.eval()


def _optimizer(parameters: Iterable[nn.Parameter], schedule: Schedule) -> torch.optim.Optimizer:
    rate = schedule.learning_rate
    if schedule.optimizer == "adamw":
        return torch.optim.AdamW(parameters, rate, fused=True)
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(parameters, rate, momentum=0.9, fused=True)
    return torch.optim.RMSprop(parameters, rate, alpha=0.9, eps=1e-7, foreach=True)  # As in Keras.
