"""Greedy layer-by-layer pretraining of one branch: AE, DAE and SHLA."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ser.compute.device import tensor
from ser.nn.training import Batch, kept, shuffled, train
from ser.systems.fusion.dense import Dense
from ser.systems.fusion.settings import PretrainSettings


class Autoencoder(nn.Module):
    """One hidden layer. SHLA adds a second decoder, for the unlabelled clips."""

    def __init__(self, encoder: Dense, inputs: int, settings: PretrainSettings, sets: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoders = nn.ModuleList(nn.Linear(encoder.width, inputs) for _ in range(sets))
        self.settings = settings

    def error(self, values: Tensor, decoder: int = 0) -> Tensor:
        given = values
        if self.settings.kind == "dae":
            given = values * kept(values, self.settings.corruption)
        return nn.functional.mse_loss(self.decoders[decoder](self.encoder(given)), values)

    def penalty(self) -> Tensor:
        sparsity = torch.stack([weight.abs().sum() for weight in _matrices(self.decoders)]).sum()
        size = _matrices(self.encoder)[0].square().sum()
        return self.settings.decoder_l1 * sparsity + self.settings.encoder_l2 * size


def _matrices(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.ndim == 2]


def pretrain_branch(
    values: np.ndarray,
    unlabelled: np.ndarray | None,
    sizes: list[int],
    settings: PretrainSettings,
) -> tuple[Dense, np.ndarray]:
    """The branch, and the mean loss of its layers in each epoch."""
    branch = Dense([values.shape[1], *sizes])
    if settings.kind == "none" or not sizes:
        return branch, np.zeros(0)
    curves = []
    for layer in branch.layers:
        encoder = Dense([])
        encoder.layers.append(layer)
        curves.append(_pretrain_layer(encoder, values, unlabelled, settings))
        values = encoder.transform(values)
        unlabelled = None if unlabelled is None else encoder.transform(unlabelled)
    return branch, np.mean(curves, axis=0)


def _pretrain_layer(
    encoder: Dense, values: np.ndarray, unlabelled: np.ndarray | None, settings: PretrainSettings
) -> np.ndarray:
    autoencoder = Autoencoder(encoder, values.shape[1], settings, 1 if unlabelled is None else 2)
    first = tensor(values)
    second = None if unlabelled is None else tensor(unlabelled)

    def batches() -> Iterator[Batch]:
        for (rows,) in shuffled(len(values), settings)():
            yield rows, (rows if second is None else torch.randperm(len(second))[: len(rows)])

    def loss(rows: Tensor, others: Tensor) -> Tensor:
        total = autoencoder.error(first[rows])
        if second is not None:
            total = total + settings.test_weight * autoencoder.error(second[others], decoder=1)
        return total + autoencoder.penalty() if settings.kind == "shla" else total

    return train(autoencoder, loss, batches, settings)
