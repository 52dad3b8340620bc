"""The autoencoders of the paper's figures 2 and 3: plain (AE), denoising (DAE) and SHLA."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ser.compute.device import tensor
from ser.nn.dropout import keep_mask
from ser.nn.training import Batch, shuffled, train
from ser.systems.fusion.dense import Dense
from ser.systems.fusion.settings import PretrainSettings


def train_autoencoder(
    hidden: nn.Linear, sets: list[np.ndarray], settings: PretrainSettings
) -> np.ndarray:
    """Train one hidden layer to reconstruct its input, and return the loss in each epoch.

    Each set of clips has a decoder: the training clips, and for SHLA the unlabelled ones.
    """
    encoder, clips = Dense([hidden]), [tensor(values) for values in sets]
    decoders = [nn.Linear(hidden.out_features, hidden.in_features) for _ in sets]

    def error(decoder: nn.Linear, clean: Tensor) -> Tensor:
        given = clean * keep_mask(clean, settings.corruption) if settings.kind == "dae" else clean
        return nn.functional.mse_loss(decoder(encoder(given)), clean)

    def penalty() -> Tensor:
        sparsity = torch.stack([decoder.weight.abs().sum() for decoder in decoders]).sum()
        return settings.decoder_l1 * sparsity + settings.encoder_l2 * hidden.weight.square().sum()

    def loss(rows: Tensor, unlabelled: Tensor | None = None) -> Tensor:
        total = error(decoders[0], clips[0][rows])
        if unlabelled is not None:
            total = total + settings.test_weight * error(decoders[1], clips[1][unlabelled])
        return total + penalty() if settings.kind == "shla" else total

    def batches() -> Iterator[Batch]:
        for (rows,) in shuffled(len(sets[0]), settings)():
            yield rows, *(torch.randperm(len(other))[: len(rows)] for other in sets[1:])

    return train(nn.ModuleList([encoder, *decoders]), loss, batches, settings)
