"""The MLP activations and attention heads of Whisper's lower blocks, averaged over time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ser.core.cache import Cache
from ser.core.code import code_digest
from ser.features import whisper

if TYPE_CHECKING:
    from ser.features.whisper_encoder import Encoder


@dataclass(frozen=True)
class Group(whisper.Group):
    section = "whisper"
    averaged = ("activations", "attended")

    def columns(self) -> list[str]:
        config = self.pretrained().config
        widths = {"mlp": config["encoder_ffn_dim"], "attention": config["d_model"]}
        return [
            f"{part}{layer + 1}_{unit}"
            for layer in range(self.depth())
            for part, width in widths.items()
            for unit in range(width)
        ]

    def source_columns(self) -> list[int]:
        """The upper blocks' attention. The lower blocks would take an MP3 for another source."""
        upper = tuple(f"attention{layer + 1}_" for layer in range(self.depth() // 2, self.depth()))
        return [place for place, name in enumerate(self.columns()) if name.startswith(upper)]

    def depth(self) -> int:
        # The blocks above have turned to the words and dropped the voice.
        return max(1, super().depth() * 2 // 3)

    def encoder(self, portable: bool = False) -> "Encoder":
        encoder = super().encoder(portable)
        # The padding takes as long as a dozen clips, which a one-clip prediction would feel.
        store = Cache("whisper_padding", [code_digest(__name__), self.record(), portable])
        made = store.once(lambda: {"padding": encoder.padding_of_a_window()})
        encoder.attend_to(made["padding"])
        return encoder
