"""The output of every block of Whisper's encoder, averaged over time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ser.errors import SerError
from ser.features.base import Batched, Extractor
from ser.features.pretrained import Pretrained, find
from ser.features.pretrained_group import PretrainedGroup

if TYPE_CHECKING:
    from ser.features.whisper_encoder import Encoder

PARAMETER = "features.whisper.model"
SECONDS_AT_ONCE = {"cpu": 0, "cuda": 1200, "mps": 0}
"""A GPU needs many clips, to find batches of similar length among them."""


@dataclass(frozen=True)
class Group(PretrainedGroup):
    model: str = "openai/whisper-small"

    licence = "Whisper's weights are OpenAI's, under the MIT licence."
    takes_int8 = True
    averaged: ClassVar[tuple[str, ...]] = ("states",)
    """The fields of each block's `Output` that make the values."""

    def columns(self) -> list[str]:
        return self.layer_columns(self.pretrained().config["d_model"])

    def record(self) -> dict[str, Any]:
        return super().record() | {"heads": self.pretrained().config["encoder_attention_heads"]}

    def load(self) -> Extractor:
        return Batched(partial(self.encoder().means, of=self.averaged))

    def seconds_at_once(self, record: dict[str, Any]) -> float:
        return SECONDS_AT_ONCE[record["device"]]

    def pretrained(self) -> Pretrained:
        model = find(self.model, PARAMETER)
        if model.config["model_type"] != "whisper":
            raise SerError(
                f"{PARAMETER}: {self.model} is no whisper model. For another speech encoder, "
                "use the group `encoder` and set features.encoder.model."
            )
        return model

    def full_depth(self) -> int:
        return int(self.pretrained().config["encoder_layers"])

    def needs(self) -> Callable[[str], bool]:
        runs = super().needs()
        return lambda name: name.removeprefix("model.").startswith("encoder.") and runs(name)

    def licence_text(self) -> str:
        """The hub's copy of Whisper comes without the notice that its licence asks for."""
        notice = Path(__file__).with_name("whisper_licence.txt").read_text("utf-8")
        return f"{super().licence_text()}\n\n{notice}"

    def encoder(self, portable: bool = False) -> "Encoder":
        from ser.features.whisper_encoder import Encoder

        return Encoder(self.pretrained(), self.depth(), self.running_precision(), portable)
