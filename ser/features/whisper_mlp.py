"""The wide activations inside the lower two thirds of Whisper's encoder, averaged over time."""

from dataclasses import dataclass
from functools import partial

from ser.features import whisper
from ser.features.base import Extractor


@dataclass(frozen=True)
class Group(whisper.Group):
    section = "whisper"

    def columns(self) -> list[str]:
        units = range(self.pretrained().config["encoder_ffn_dim"])
        return [f"mlp{layer + 1}_{unit}" for layer in range(self.depth()) for unit in units]

    def depth(self) -> int:
        # The blocks above have turned to the words and dropped the voice.
        return max(1, super().depth() * 2 // 3)

    def load(self) -> Extractor:
        encoder = self.encoder()
        encoder.remember_padding()
        return partial(encoder.means, of="activations")
