"""Finding a pretrained encoder's files, and running its dense layers at full speed."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ser.errors import SerError
from ser.files import file_digest

if TYPE_CHECKING:
    import torch

Precision = Literal["auto", "float32", "bfloat16"]
FILES = ["config.json", "model.safetensors"]


@dataclass(frozen=True)
class Pretrained:
    """A model in Hugging Face's format."""

    config: dict[str, Any]
    files: list[Path]

    def digests(self) -> list[str]:
        return [_digest(file.resolve(), file.stat().st_ctime_ns) for file in self.files]

    def tensors(self, prefix: str) -> Callable[[str], "torch.Tensor"]:
        """A reader of float32 tensors by name, with or without `prefix` before it."""
        from safetensors import SafetensorError, safe_open

        try:
            readers = [safe_open(file, "pt") for file in self.files]
        except SafetensorError as error:
            raise SerError(f"{self.files[0]} is damaged ({error}). Fetch it again.") from error
        stored = {key.removeprefix(prefix): (r, key) for r in readers for key in r.keys()}  # noqa: SIM118

        def read(name: str) -> "torch.Tensor":
            if name not in stored:
                raise SerError(f"{self.files[0]} lacks the weights {name}. Fetch it again.")
            reader, key = stored[name]
            return reader.get_tensor(key).float()

        return read


def find(model: str, model_type: str, parameter: str) -> Pretrained:
    """`model` is a folder or a hub name. A hub model is downloaded once."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _from_hub(model, parameter)
    files = sorted(folder.glob("model.safetensors")) or sorted(folder.glob("model-*.safetensors"))
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        config = {}
    if not files or config.get("model_type") != model_type:
        raise SerError(
            f"{parameter}: {model} is no {model_type} model. "
            f"It needs that model's {' and '.join(FILES)}."
        )
    return Pretrained(config, files)


def resolve_precision(precision: Precision) -> str:
    if precision != "auto":
        return precision
    from ser.device import has_bfloat16, pick_device

    return "bfloat16" if has_bfloat16(pick_device()) else "float32"


def dense(
    weight: "torch.Tensor", bias: "torch.Tensor", gelu: bool = False
) -> Callable[[Any], "torch.Tensor"]:
    """`x @ weight.T + bias` in the weight's precision, and then a GELU if asked for.

    On x86, oneDNN with weights packed once keeps a single short clip near the processor's peak.
    """
    import torch

    from ser.device import has_bfloat16

    dtype = weight.dtype
    native = dtype == torch.float32 or has_bfloat16(weight.device)
    if weight.is_cpu and native and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 128)
        linear = torch.ops.mkldnn._linear_pointwise.default
        after: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")
        return lambda x: linear(x.to(dtype), packed, bias, *after)
    activate = torch.nn.functional.gelu if gelu else torch.nn.Identity()
    return lambda x: activate(torch.nn.functional.linear(x.to(dtype), weight, bias))


@cache
def _from_hub(model: str, parameter: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        found = [try_to_load_from_cache(model, name) for name in FILES]
        if not all(isinstance(path, str) for path in found):
            found = [hf_hub_download(model, name) for name in FILES]
    except (OSError, ValueError) as error:
        raise SerError(
            f"{parameter}: {model} is no folder, and could not be downloaded from huggingface.co "
            f"({str(error).strip().splitlines()[0]}). Correct the name, or give a folder that "
            f"holds the model's {' and '.join(FILES)}."
        ) from error
    return Path(str(found[0])).parent


@cache
def _digest(file: Path, changed: int) -> str:
    named_by_digest = file.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", file.name)
    return file.name if named_by_digest else file_digest(file)
