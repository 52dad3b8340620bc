"""What the groups share that run a model in Hugging Face's format."""

import hashlib
import json
import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Self

from ser.features.base import FLOAT32_TOLERANCE, FeatureGroup
from ser.features.pretrained import Precision, Pretrained, resolve_precision
from ser.features.weight_files import LICENCES

INT8_TOLERANCE = 0.035
LAYER = re.compile(r"\bencoder\.layers\.(\d+)\.")


@dataclass(frozen=True)
class PretrainedGroup(FeatureGroup):
    """`model` is a folder, or a hub name with or without `@revision`."""

    model: str
    precision: Precision = "auto"

    weights_field = "model"
    takes_int8: ClassVar[bool] = False

    @abstractmethod
    def pretrained(self) -> Pretrained:
        """The model's files. It raises `SerError` if they are not a model for this group."""

    @abstractmethod
    def full_depth(self) -> int:
        """How many layers the model's encoder has."""

    def depth(self) -> int:
        """How many of them run."""
        return self.full_depth()

    def running_precision(self) -> str:
        return resolve_precision(self.precision, self.takes_int8)

    def as_trained(self, made_with: dict[str, Any]) -> Self:
        """int8 rounds the most, so `auto` picks it only for a model that was scored with it."""
        picks_int8 = self.precision == "auto" and self.running_precision() == "int8"
        if picks_int8 and made_with["precision"] != "int8":
            return replace(self, precision=resolve_precision("auto"))
        return self

    def needs(self) -> Callable[[str], bool]:
        """Whether a tensor of this name is read: all but those of the layers that do not run."""
        depth = self.depth()
        return lambda name: not (layer := LAYER.search(name)) or int(layer[1]) < depth

    def summary(self) -> str:
        """The encoder's name and size. A folder goes unnamed, as its path is this machine's."""
        model = self.pretrained()
        own = f"a {model.config['model_type']} model from a folder"
        count = model.count_parameters(self.needs())
        return (
            f"{self.model.partition('@')[0] if model.commit else own}, of which {self.depth()} of "
            f"{self.full_depth()} blocks run: {count / 1e6:,.1f} million parameters, "
            f"{4 * count / 1e6:,.0f} MB in float32"
        )

    def weights_to_pack(self, scratch: Path) -> Path:
        self.pretrained().save(scratch, self.needs())
        return scratch

    def licence_text(self) -> str:
        files = sorted(self.pretrained().folder.glob(LICENCES))
        return "\n\n".join([self.licence, *(file.read_text("utf-8", "replace") for file in files)])

    def layer_columns(self, width: int) -> list[str]:
        return [
            f"layer{layer + 1}_{unit}" for layer in range(self.depth()) for unit in range(width)
        ]

    def record(self) -> dict[str, Any]:
        from ser.compute.device import pick_device

        return {
            "weights": self.pretrained().digests(),
            "depth": self.depth(),
            "precision": self.running_precision(),
            "device": pick_device().type,
            "torch": version("torch").partition("+")[0],
        }

    def weights_digests(self) -> list[str]:
        model = self.pretrained()
        config = hashlib.sha256(json.dumps(model.config, sort_keys=True).encode()).hexdigest()
        return [config, *model.digests()]

    def tolerance(self, made_with: dict[str, Any]) -> float:
        import torch

        runs = {(run["device"], run["precision"]) for run in (made_with, self.record())}
        # The program that loaded ser may have let torch shorten float32 products.
        products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        shortened = products.fp32_precision in ("bf16", "tf32")
        if runs == {("cpu", "float32")} and not shortened:
            return FLOAT32_TOLERANCE / 10  # A network has no thresholds for rounding to tip.
        return INT8_TOLERANCE if ("cpu", "int8") in runs else super().tolerance(made_with)

    def pinned(self) -> Self:
        commit = self.pretrained().commit
        return self._at(commit) if commit else self

    def cached_revisions(self) -> list[FeatureGroup]:
        if self.field_on_disk():
            return []
        from ser.features import hub

        return [self._at(commit) for commit in hub.cached_commits(self.model.partition("@")[0])]

    def _at(self, commit: str) -> Self:
        return replace(self, model=f"{self.model.partition('@')[0]}@{commit}")
