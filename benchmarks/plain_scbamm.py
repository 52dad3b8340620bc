"""SCBAMM as a first implementation has it: float32, and every clip padded to 1,024 frames."""

import time
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ser.compute.device import pick_device

FRAMES, WIDTH, UNITS, BATCH = 1024, 512, 128, 32


class Plain(nn.Module):
    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.dense1, self.dense2 = nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.convolution = nn.Conv1d(WIDTH, WIDTH, 3, padding=1)
        self.bilstm = nn.LSTM(2 * WIDTH, UNITS, batch_first=True, bidirectional=True)
        self.attention, self.output = nn.Linear(2 * UNITS, 1), nn.Linear(2 * UNITS, classes)
        self.activate = nn.Sequential(nn.LeakyReLU(), nn.Dropout(0.1))

    def forward(self, frames: Tensor) -> Tensor:
        first = self.activate(self.dense1(frames))
        convolved = self.activate(self.convolution(self.activate(self.dense2(first)).mT).mT)
        states, _ = self.bilstm(torch.cat([convolved, first], dim=2))
        return self.output((self.attention(states).softmax(dim=1) * states).sum(dim=1))


def training_seconds(clips: Sequence[np.ndarray], labels: np.ndarray, epochs: int) -> float:
    device = pick_device()
    padded = [np.pad(clip, ((0, FRAMES), (0, 0)))[:FRAMES] for clip in clips]
    inputs = torch.tensor(np.stack(padded), device=device)
    inputs = (inputs - inputs.mean(dim=(0, 1))) / inputs.std(dim=(0, 1))
    targets = torch.tensor(labels, device=device)
    network = Plain(inputs.shape[2], int(labels.max()) + 1).to(device)
    optimizer = torch.optim.RMSprop(network.parameters(), 0.001)
    start = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(inputs), device=device).split(BATCH):
            loss = nn.functional.cross_entropy(network(inputs[rows]), targets[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    loss.item()  # Waits for a GPU.
    return time.perf_counter() - start
