"""Finding a pretrained encoder's files, and reading its weights."""

import json
import math
import pickle
import shutil
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ser.errors import SerError
from ser.features.digests import weights_digest
from ser.features.weight_files import (
    CONFIG,
    PICKLES,
    PREPROCESSORS,
    SAFETENSORS,
    in_folder,
    weight_files,
)

if TYPE_CHECKING:
    import torch

Precision = Literal["auto", "float32", "bfloat16", "int8"]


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

    def count_parameters(self, wanted: Callable[[str], bool]) -> int:
        shapes = {key: shape for file in self.files for key, shape in _shapes(file).items()}
        return sum(math.prod(shape) for key, shape in shapes.items() if wanted(key))

    def save(self, folder: Path, wanted: Callable[[str], bool]) -> None:
        """A copy with only the wanted tensors, each in float16 if that changes none of its values.

        Whisper was published in float16, and the hub has those values widened to float32.
        """
        from safetensors.torch import save_file

        tensors = {}
        for file in self.files:
            for key, get in _open(file).items():
                if wanted(key):
                    stored = get()
                    is_exact = stored.is_floating_point() and stored.half().to(stored).equal(stored)
                    tensors[key] = (stored.half() if is_exact else stored).contiguous().clone()
        save_file(tensors, folder / SAFETENSORS[0], {"format": "pt"})
        for settings in filter(None, map(in_folder(self.folder), (CONFIG, *PREPROCESSORS))):
            shutil.copyfile(settings, folder / settings.name)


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


def _shapes(file: Path) -> dict[str, Sequence[int]]:
    """Only a pickle needs torch for this, whose import the export stage would feel."""
    from safetensors import safe_open

    if file.suffix == ".bin":
        return {key: get().shape for key, get in _open(file).items()}
    reader = safe_open(file, "np")
    return {key: reader.get_slice(key).get_shape() for key in reader.keys()}  # noqa: SIM118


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


def resolve_precision(precision: Precision, takes_int8: bool = False) -> Precision:
    """What runs here. Where int8 cannot, floats do, so that a bundle predicts anywhere."""
    if precision in ("float32", "bfloat16"):
        return precision
    from ser.compute.device import has_bfloat16, has_int8, pick_device

    device = pick_device()
    # Beside bfloat16 it gains a sixth, and rounds ten times as much.
    if takes_int8 and has_int8(device) and (precision == "int8" or not has_bfloat16(device)):
        return "int8"
    return "bfloat16" if has_bfloat16(device) else "float32"
