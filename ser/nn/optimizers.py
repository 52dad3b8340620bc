"""torch's optimizers as functions. Their classes would import torch's compiler, in 1.3 s."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from ser.compute.torch_internals import rmsprop

ADAMW = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.01, "amsgrad": False}
SGD = {"momentum": 0.9, "dampening": 0, "weight_decay": 0, "nesterov": False}


def optimizer(name: str, parameters: list[Tensor], rate: Tensor) -> Callable[[list[Tensor]], None]:
    """A function that moves the parameters, given their gradients. A CUDA graph can record it."""
    means: list[Any] = [torch.zeros_like(values) for values in parameters]
    squares = [torch.zeros_like(values) for values in parameters]
    steps = [torch.zeros_like(rate) for _ in parameters]
    fused: Any = {"lr": rate, "maximize": False, "fused": True}
    return {
        "adamw": lambda grads: adamw(parameters, grads, means, squares, [], steps, **fused | ADAMW),
        "sgd": lambda grads: sgd(parameters, grads, means, **fused | SGD),
        "rmsprop": lambda grads: rmsprop(parameters, grads, squares, rate),
    }[name]
