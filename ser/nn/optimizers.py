"""The optimizers, as updates that a CUDA graph can record.

Making one of torch's optimizer objects imports its compiler, which takes longer than most fits.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

Update = Callable[[list[Tensor]], None]
"""Moves the parameters, given their gradients."""


def _adamw(parameters: list[Tensor], rate: Tensor) -> Update:
    means, squares = _zeros(parameters), _zeros(parameters)
    steps = _zeros([rate] * len(parameters))
    return lambda gradients: adamw(
        *(parameters, gradients, means, squares, [], steps),
        lr=rate,
        beta1=0.9,
        beta2=0.999,
        eps=1e-8,
        weight_decay=0.01,
        amsgrad=False,
        maximize=False,
        fused=True,
    )


def _sgd(parameters: list[Tensor], rate: Tensor) -> Update:
    momenta: list[Tensor | None] = [*_zeros(parameters)]
    return lambda gradients: sgd(
        *(parameters, gradients, momenta),
        lr=rate,  # type: ignore[arg-type]
        momentum=0.9,
        dampening=0,
        weight_decay=0,
        nesterov=False,
        maximize=False,
        fused=True,
    )


def _rmsprop(parameters: list[Tensor], rate: Tensor) -> Update:
    """With Keras's constants."""
    squares = _zeros(parameters)

    def update(gradients: list[Tensor]) -> None:
        torch._foreach_mul_(squares, 0.9)
        torch._foreach_addcmul_(squares, gradients, gradients, value=0.1)
        sizes = torch._foreach_sqrt(squares)
        torch._foreach_add_(sizes, 1e-7)
        torch._foreach_div_(sizes, -rate)
        torch._foreach_addcdiv_(parameters, gradients, sizes)

    return update


def _zeros(like: list[Tensor]) -> list[Tensor]:
    return [torch.zeros_like(tensor) for tensor in like]


OPTIMIZERS = {"adamw": _adamw, "sgd": _sgd, "rmsprop": _rmsprop}
