"""The MLP activations and attention heads of Whisper's lower blocks, averaged over time."""

from dataclasses import dataclass
from functools import partial

from ser.features import whisper
from ser.features.base import Extractor


@dataclass(frozen=True)
class Group(whisper.Group):
    section = "whisper"

    def columns(self) -> list[str]:
        config = self.pretrained().config
        widths = {"mlp": config["encoder_ffn_dim"], "attention": config["d_model"]}
        return [
            f"{part}{layer + 1}_{unit}"
            for layer in range(self.depth())
            for part, width in widths.items()
            for unit in range(width)
        ]

    def depth(self) -> int:
        # The blocks above have turned to the words and dropped the voice.
        return max(1, super().depth() * 2 // 3)

    def load(self) -> Extractor:
        encoder = self.encoder()
        encoder.remember_padding()
        return partial(encoder.means, of=("activations", "attended"))
