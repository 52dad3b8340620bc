"""The output of the middle block of Whisper's encoder, every 80 ms: an input for SCBAMM."""

from dataclasses import dataclass

import numpy as np

from ser.features import whisper
from ser.features.base import Extractor

POOLED = 4


@dataclass(frozen=True)
class Group(whisper.Group):
    section = "whisper"
    frame_ms = 20 * POOLED

    def columns(self) -> list[str]:
        return super().columns()[-self.pretrained().config["d_model"] :]

    def depth(self) -> int:
        return max(1, super().depth() // 2)

    def load(self) -> Extractor:
        import torch

        encoder = self.encoder()

        def extract(samples: np.ndarray) -> np.ndarray:
            states = torch.cat(
                [[*encoder.layers(part)][-1].rows("states") for part in encoder.windows(samples)]
            )
            return torch.stack([run.mean(dim=0) for run in states.split(POOLED)]).cpu().numpy()

        return extract
