"""Optimizers as functions. torch's classes would import torch's compiler, in 1.3 s."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from ser.compute.torch_internals import rmsprop

ADAMW = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.01, "amsgrad": False}
SGD = {"momentum": 0.9, "dampening": 0, "weight_decay": 0, "nesterov": False}
MUON_MOMENTUM, MUON_DECAY, MUON_SIDE = 0.9, 0.1, 16
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def optimizer(name: str, parameters: list[Tensor], rate: Tensor) -> Callable[[list[Tensor]], None]:
    """A function that moves the parameters, given their gradients. A CUDA graph can record it."""
    if name == "muon":
        return _muon(parameters, rate)
    means: list[Any] = [torch.zeros_like(values) for values in parameters]
    squares = [torch.zeros_like(values) for values in parameters]
    steps = [torch.zeros_like(rate) for _ in parameters]
    fused: Any = {"lr": rate, "maximize": False, "fused": True}
    return {
        "adamw": lambda grads: adamw(parameters, grads, means, squares, [], steps, **fused | ADAMW),
        "sgd": lambda grads: sgd(parameters, grads, means, **fused | SGD),
        "rmsprop": lambda grads: rmsprop(parameters, grads, squares, rate),
    }[name]


def _muon(parameters: list[Tensor], rate: Tensor) -> Callable[[list[Tensor]], None]:
    """Muon (Jordan et al., 2024) for the hidden matrices, and AdamW for the rest.

    It moves a matrix as far in its gradient's faint directions as in its strong ones.
    """
    wide = [own.ndim > 1 and min(len(own), own[0].numel()) >= MUON_SIDE for own in parameters]
    rest = optimizer(
        "adamw", [own for own, yes in zip(parameters, wide, strict=True) if not yes], rate
    )
    means = {place: torch.zeros_like(own) for place, own in enumerate(parameters) if wide[place]}

    def update(gradients: list[Tensor]) -> None:
        rest([own for own, yes in zip(gradients, wide, strict=True) if not yes])
        for place, mean in means.items():
            mean.lerp_(gradients[place], 1 - MUON_MOMENTUM)
            ahead = gradients[place].lerp(mean, MUON_MOMENTUM).flatten(1)
            # This size is about that of AdamW's steps, so both take the same learning rate.
            step = _orthogonalised(ahead).view(mean.shape) * (0.2 * max(ahead.shape) ** 0.5)
            parameters[place].addcmul_(step.add(parameters[place], alpha=MUON_DECAY), -rate)

    return update


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With all singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    first, third, fifth = NEWTON_SCHULZ
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = matrix.addmm(
            square.addmm(square, square, beta=third, alpha=fifth), matrix, beta=first
        )
    return matrix
