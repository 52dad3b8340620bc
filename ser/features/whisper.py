"""The output of every block of Whisper's encoder, averaged over time."""

from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ser.features.base import FLOAT32_TOLERANCE, Extractor, FeatureGroup
from ser.features.pretrained import Precision, Pretrained, find, resolve_precision

if TYPE_CHECKING:
    from ser.features.whisper_encoder import Encoder


@dataclass(frozen=True)
class Group(FeatureGroup):
    model: str = "openai/whisper-small"
    precision: Precision = "auto"

    licence = "Whisper's weights are OpenAI's, under the MIT licence."
    weights_field = "model"

    def columns(self) -> list[str]:
        width = self.pretrained().config["d_model"]
        return [
            f"layer{layer + 1}_{unit}" for layer in range(self.depth()) for unit in range(width)
        ]

    def record(self) -> dict[str, Any]:
        from ser.compute.device import pick_device

        model = self.pretrained()
        return {
            "weights": model.digests(),
            "heads": model.config["encoder_attention_heads"],
            "depth": self.depth(),
            "precision": resolve_precision(self.precision),
            "device": pick_device().type,
            "torch": version("torch").partition("+")[0],
        }

    def load(self) -> Extractor:
        return partial(self.encoder().means, of=("states",))

    def tolerance(self, made_with: dict[str, Any]) -> float:
        import torch

        runs = {(run["device"], run["precision"]) for run in (made_with, self.record())}
        # The program that loaded ser may have let torch shorten float32 products.
        products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        shortened = products.fp32_precision in ("bf16", "tf32")
        if runs == {("cpu", "float32")} and not shortened:
            return FLOAT32_TOLERANCE / 10  # A network has no thresholds for rounding to tip.
        return super().tolerance(made_with)

    def pinned(self) -> "Group":
        commit = self.pretrained().commit
        return self._at(commit) if commit else self

    def cached_revisions(self) -> list[FeatureGroup]:
        from ser.features import hub

        if self.field_on_disk():
            return []
        return [self._at(commit) for commit in hub.cached_commits(self.model.partition("@")[0])]

    def pretrained(self) -> Pretrained:
        return find(self.model, "whisper", "features.whisper.model")

    def depth(self) -> int:
        return int(self.pretrained().config["encoder_layers"])

    def encoder(self) -> "Encoder":
        from ser.features.whisper_encoder import Encoder

        return Encoder(self.pretrained(), self.depth(), resolve_precision(self.precision))

    def _at(self, commit: str) -> "Group":
        return replace(self, model=f"{self.model.partition('@')[0]}@{commit}")
