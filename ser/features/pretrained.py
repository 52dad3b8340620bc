"""Finding a pretrained encoder's files, and reading its weights."""

import json
import pickle
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ser.errors import SerError
from ser.features.digests import weights_digest
from ser.features.weight_files import CONFIG, PICKLES, SAFETENSORS, in_folder, weight_files

if TYPE_CHECKING:
    import torch

Precision = Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True)
class Pretrained:
    """A model in Hugging Face's format. One from the hub has a `commit`."""

    folder: Path
    config: dict[str, Any]
    files: list[Path]
    commit: str | None

    def digests(self) -> list[str]:
        return [weights_digest(file) for file in self.files]

    def state(self) -> dict[str, "torch.Tensor"]:
        """A copy of every tensor, which no later change to the files can reach."""
        return {key: get().clone() for file in self.files for key, get in _open(file).items()}

    def tensors(self, prefix: str) -> Callable[[str], "torch.Tensor"]:
        """A reader of float32 tensors by name, with or without `prefix` before it."""
        stored = {
            key.removeprefix(prefix): get for file in self.files for key, get in _open(file).items()
        }

        def read(name: str) -> "torch.Tensor":
            if name not in stored:
                raise SerError(
                    f"{self.files[0].parent} lacks the weights {name}. Fetch the model again."
                )
            return stored[name]().float()

        return read


def find(model: str, parameter: str) -> Pretrained:
    """`model` is a folder or a hub name. A hub model is downloaded once."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        files, commit = _own_files(folder, parameter), None
    else:
        from ser.features import hub

        folder = hub.snapshot(model, parameter)
        files, commit = weight_files(in_folder(folder), hub.FORMS), folder.name
    try:
        config = dict(json.loads((folder / CONFIG).read_bytes()))
    except (OSError, ValueError, TypeError):
        config = {}
    if not files or "model_type" not in config:
        raise SerError(
            f"{parameter}: {model} is no model in Hugging Face's format. It needs {CONFIG}, and "
            f"{SAFETENSORS[0]} or the shards that {SAFETENSORS[1]} lists."
        )
    return Pretrained(folder, config, files, commit)


def _own_files(folder: Path, parameter: str) -> list[Path]:
    lookup = in_folder(folder)
    if any(map(lookup, SAFETENSORS)):
        return weight_files(lookup, SAFETENSORS)
    shards = sorted(folder.glob("model-*.safetensors"))
    if not shards and any(map(lookup, PICKLES)):
        raise SerError(
            f"{parameter}: {folder} has its weights only as a pickle ({PICKLES[0]}), which a "
            "bundle cannot carry. Save them as model.safetensors with transformers 5: "
            "`AutoModel.from_pretrained(FOLDER).save_pretrained(NEW_FOLDER)`."
        )
    return shards


def _open(file: Path) -> dict[str, Callable[[], "torch.Tensor"]]:
    import torch
    from safetensors import SafetensorError, safe_open

    try:
        if file.suffix != ".bin":
            reader = safe_open(file, "pt")
            return {key: partial(reader.get_tensor, key) for key in reader.keys()}  # noqa: SIM118
        # `weights_only` builds tensors, and runs nothing else that the pickle asks for.
        state = torch.load(file, "cpu", weights_only=True, mmap=zipfile.is_zipfile(file))
        return {key: tensor.detach for key, tensor in state.items()}
    except (pickle.UnpicklingError, AttributeError) as error:
        raise SerError(
            f"{file} holds more than weights, so it is not safe to load. Choose a model that has "
            f"{SAFETENSORS[0]}."
        ) from error
    except (SafetensorError, RuntimeError, EOFError) as error:
        raise SerError(
            f"{file.resolve()} is damaged ({error}). Delete it, and fetch the model again."
        ) from error


def resolve_precision(precision: Precision) -> str:
    if precision != "auto":
        return precision
    from ser.compute.device import has_bfloat16, pick_device

    return "bfloat16" if has_bfloat16(pick_device()) else "float32"
