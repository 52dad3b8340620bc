"""A bottleneck of the eight-layer SoundNet, averaged over time."""

import struct
import zipfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ser.audio import RATE
from ser.core.cache import cache_root
from ser.core.files import file_digest, made_once
from ser.errors import SerError
from ser.features.base import Extractor, FeatureGroup

URL = "http://data.csail.mit.edu/soundnet/soundnet_models_public.zip"
FILE_NAME = "soundnet8_final.t7"
NETWORK_RATE = 22_050
FULL_SCALE = 256
FEWEST_SAMPLES = 4574
EPSILON = 1e-5


class Block(NamedTuple):
    """A convolution of stride 2, batch norm, ReLU and max-pooling."""

    channels: int
    kernel: int
    pool: int = 1


BLOCKS = (
    Block(16, 64, pool=8),
    Block(32, 32, pool=8),
    Block(64, 16),
    Block(128, 8),
    Block(256, 4, pool=4),
    Block(512, 4),
    Block(1024, 4),
)
DEPTHS = {"pool5": 5, "conv7": 7}


@dataclass(frozen=True)
class Group(FeatureGroup):
    weights: str | None = None
    """The authors' soundnet8_final.t7, or None to download it."""
    layer: Literal["pool5", "conv7"] = "conv7"

    licence = "SoundNet's weights are under the MIT licence."
    weights_field = "weights"

    def columns(self) -> list[str]:
        width = BLOCKS[DEPTHS[self.layer] - 1].channels
        return [f"{self.layer}_{index}" for index in range(width)]

    def record(self) -> dict[str, Any]:
        path = self._path()
        _read_convolutions(path)
        versions = {name: version(name).partition("+")[0] for name in ("soxr", "torch")}
        return {"layer": self.layer, "weights": file_digest(path), **versions}

    def load(self) -> Extractor:
        from torch.nn.functional import conv1d, max_pool1d

        from ser.compute.device import tensor

        convolutions = _read_convolutions(self._path())[: DEPTHS[self.layer]]
        layers = [(tensor(weight), tensor(bias)) for weight, bias in convolutions]

        def extract(samples: np.ndarray) -> np.ndarray:
            values = tensor(_waveform(samples))[None]
            for (weight, bias), block in zip(layers, BLOCKS, strict=False):
                values = conv1d(values, weight, bias, stride=2, padding=block.kernel // 2)
                values = max_pool1d(values.relu_(), block.pool)
            return values.mean(dim=1).cpu().numpy()

        return extract

    def weights_to_pack(self, scratch: Path) -> Path:
        return self._path()

    def _path(self) -> Path:
        return Path(self.weights).expanduser() if self.weights else _download()


def _waveform(samples: np.ndarray) -> np.ndarray:
    import soxr

    waveform = soxr.resample(samples / max(1, np.abs(samples).max()), RATE, NETWORK_RATE)
    return FULL_SCALE * np.pad(waveform, (0, max(0, FEWEST_SAMPLES - len(waveform))))


def _read_convolutions(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each block's kernel and bias, with its batch norm folded in."""
    import torchfile

    # torchfile has no one error for a damaged file: it fails wherever the bytes lead it.
    damaged = (struct.error, EOFError, MemoryError, AttributeError, TypeError, ValueError)
    try:
        # Its list heuristic fails on a table of tensors, and the network's heads hold some.
        modules = torchfile.load(path, use_list_heuristic=False).modules
        ordered = [modules[position] for position in sorted(modules)]
        convolutions = [m for m in ordered if m.torch_typename().endswith(b"Convolution")]
        norms = [m for m in ordered if m.torch_typename().endswith(b"BatchNormalization")]
        inputs = [1, *(block.channels for block in BLOCKS[:-1])]
        return [_fold(*parts) for parts in zip(convolutions, norms, BLOCKS, inputs, strict=True)]
    except (OSError, torchfile.T7ReaderException, *damaged) as error:
        raise SerError(
            f"Cannot read SoundNet's weights from {path} ({error}). "
            f"Set features.soundnet.weights to a whole copy of {FILE_NAME}, from {URL}."
        ) from error


def _fold(convolution: Any, norm: Any, block: Block, inputs: int) -> tuple[np.ndarray, np.ndarray]:
    kernel = _array(convolution.weight).reshape(block.channels, inputs, block.kernel)
    gain = _array(norm.weight) / np.sqrt(_array(norm.running_var) + EPSILON)
    bias = (_array(convolution.bias) - _array(norm.running_mean)) * gain + _array(norm.bias)
    return np.asarray_chkfinite(kernel * gain[:, None, None]), np.asarray_chkfinite(bias)


def _array(view: Any) -> np.ndarray:
    """torchfile lays a view over the numbers that it read, even if there were too few."""
    if view.size > view.base.base.size:
        raise EOFError("the file is cut short")
    return view.astype(np.float64)


def _download() -> Path:
    try:
        return made_once(cache_root() / "weights" / "soundnet8", _unpack) / FILE_NAME
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise SerError(
            f"Cannot download SoundNet's weights from {URL} ({error}). Try again, or set "
            f"features.soundnet.weights to your own copy of {FILE_NAME}."
        ) from error


def _unpack(folder: Path) -> None:
    import pooch

    # No checksum is known. The digest in `record` says which weights were used.
    files = pooch.retrieve(URL, known_hash=None, path=folder.parent, processor=pooch.Unzip())
    (weights,) = (Path(file) for file in files if Path(file).name == FILE_NAME)
    folder.mkdir()
    weights.replace(folder / FILE_NAME)
