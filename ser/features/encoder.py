"""The output of every layer of a speech encoder that transformers loads, averaged over time."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ser.audio import RATE
from ser.errors import SerError
from ser.features.base import Extractor
from ser.features.pretrained import Pretrained, find
from ser.features.pretrained_group import PretrainedGroup
from ser.features.weight_files import PREPROCESSORS, Lookup, in_folder

if TYPE_CHECKING:
    from ser.features.encoder_network import Network

PARAMETER = "features.encoder.model"
CHOOSE = "Choose a speech encoder such as wav2vec 2.0, HuBERT, WavLM or w2v-BERT."


@dataclass(frozen=True)
class Group(PretrainedGroup):
    model: str = "facebook/w2v-bert-2.0"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    licence = "The speech encoder's weights are under its publisher's terms: see its model card."

    def columns(self) -> list[str]:
        return self.layer_columns(self.pretrained().config["hidden_size"])

    def record(self) -> dict[str, Any]:
        # The settings decide the values as much as the tensors do.
        own = {"weights": self.weights_digests(), "transformers": version("transformers")}
        return super().record() | own

    def load(self) -> Extractor:
        return self.network().means

    def pretrained(self) -> Pretrained:
        """Its `config` also has the feature extractor's settings, under `preprocessor`."""
        if not find_spec("transformers"):
            raise SerError(
                "The encoder group needs ser's `encoder` extra, which installs transformers. "
                "In ser's checkout, run: pip install '.[encoder]'"
            )
        model = find(self.model, PARAMETER)
        config = model.config | {"preprocessor": self._preprocessor(model)}
        if fault := _fault(config):
            raise SerError(f"{PARAMETER}: {self.model} {fault}")
        return replace(model, config=config)

    def full_depth(self) -> int:
        return int(self.pretrained().config["num_hidden_layers"])

    def licence_text(self) -> str:
        """A model on the hub states its terms in its card, and may have a file of them."""
        if not (commit := self.pretrained().commit):
            return super().licence_text()
        from ser.features import hub

        texts = [f"{self.licence} It is {self.model.partition('@')[0]}, at the commit {commit}."]
        for name in ("LICENSE", "README.md"):
            with suppress(SerError):  # Without a connection, the name above leads to them.
                if file := hub.further_file(self.model, name, PARAMETER):
                    texts.append(file.read_text("utf-8", "replace"))
        return "\n\n".join(texts)

    def network(self) -> "Network":
        from ser.features.encoder_network import Network

        precision = self.running_precision()
        return Network(self.pretrained(), self.depth(), precision, f"{PARAMETER}: {self.model}")

    def _preprocessor(self, model: Pretrained) -> dict[str, Any]:
        found = _read_preprocessor(in_folder(model.folder))
        if found or not model.commit:
            return found
        from ser.features import hub

        return _read_preprocessor(lambda file: hub.further_file(self.model, file, PARAMETER))


def _read_preprocessor(lookup: Lookup) -> dict[str, Any]:
    """A processor saves its feature extractor's settings inside its own, and those come first."""
    nested, alone = PREPROCESSORS
    return _read(lookup(nested)).get("feature_extractor") or _read(lookup(alone))


def _read(file: Path | None) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes())) if file else {}
    except (ValueError, TypeError) as error:
        raise SerError(f"{file} is damaged. Delete it, and fetch the model again.") from error


def _fault(config: dict[str, Any]) -> str | None:
    """Why this group cannot use the model, as far as that shows without loading it."""
    kind, preprocessor = config["model_type"], config["preprocessor"]
    if kind == "whisper":
        return "is Whisper. Use the group `whisper`, and name it in features.whisper.model."
    if "auto_map" in config or "auto_map" in preprocessor:
        return f"needs code of its own (`auto_map`), which ser never runs. {CHOOSE}"
    if "sampling_rate" not in preprocessor:
        return (
            f"is a {kind} model with no feature extractor for audio ({PREPROCESSORS[1]}). {CHOOSE} "
            "If it is one, save its feature extractor in its folder, with `save_pretrained`."
        )
    if preprocessor["sampling_rate"] != RATE:
        return (
            f"takes audio at {preprocessor['sampling_rate']} Hz, and ser's is at {RATE}. {CHOOSE}"
        )
    if config.get("is_encoder_decoder") or not {"hidden_size", "num_hidden_layers"} <= set(config):
        return f"is a {kind} model, which is not an encoder alone. {CHOOSE}"
    if "quantization_config" in config:
        return "is quantised. Choose the model that it was made from."
    return None
