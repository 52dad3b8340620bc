"""VGGish's 128-value embedding, averaged over a clip's patches."""

import os
import tarfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from http.client import HTTPException
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ser.compute.startup import environment_defaults
from ser.core.cache import cache_root
from ser.core.code import digest_files
from ser.errors import SerError
from ser.features.base import Extractor, FeatureGroup

HANDLE = "https://tfhub.dev/google/vggish/1"
WIDTH = 128
PATCH, PATCH_HOP = 15_600, 15_360
PATCHES_AT_ONCE = 32
FIX = f"Set features.vggish.model to a hub handle, or to a folder with the SavedModel of {HANDLE}."

Model = Callable[[np.ndarray], Any]


@dataclass(frozen=True)
class Group(FeatureGroup):
    model: str = HANDLE
    """A TensorFlow Hub handle or a SavedModel folder."""

    licence = "VGGish's weights are under the Apache 2.0 licence."
    weights_field = "model"

    def columns(self) -> list[str]:
        return [f"embedding_{index}" for index in range(WIDTH)]

    def record(self) -> dict[str, Any]:
        return {"weights": _open(self.model)[1], "tensorflow": _libraries()[0].__version__}

    def load(self) -> Extractor:
        return partial(_embed, _open(self.model)[0])

    def weights_to_pack(self, scratch: Path) -> Path:
        return _open(self.model)[2]


def _embed(model: Model, samples: np.ndarray) -> np.ndarray:
    waveform = np.pad(samples / max(1, np.abs(samples).max()), (0, max(0, PATCH - len(samples))))
    return np.concatenate([model(piece) for piece in _pieces(waveform)]).mean(axis=0)


def _pieces(waveform: np.ndarray) -> Iterator[np.ndarray]:
    """Runs of whole patches, to bound memory, then one for the end that the model would drop."""
    step = PATCHES_AT_ONCE * PATCH_HOP
    last_start = len(waveform) - PATCH
    for start in range(0, last_start + 1, step):
        yield waveform[start : start + step - PATCH_HOP + PATCH]
    if last_start % PATCH_HOP:
        yield waveform[last_start:]


def _open(model: str) -> tuple[Model, str, Path]:
    """The SavedModel, downloaded if need be; the digest of its graph and weights; its folder."""
    # By default TensorFlow takes all of a GPU's memory, and the hub downloads into /tmp.
    with environment_defaults(
        TF_CPP_MIN_LOG_LEVEL="3",
        TF_FORCE_GPU_ALLOW_GROWTH="true",
        TFHUB_CACHE_DIR=str(cache_root() / "weights" / "vggish"),
    ):
        tensorflow, hub = _libraries()
        try:
            folder = Path(hub.resolve(os.path.expanduser(model)))  # noqa: PTH111 (Path breaks URLs)
            digest = digest_files([folder / "saved_model.pb", *folder.glob("variables/var*")])
        except (OSError, HTTPException, tarfile.TarError, tensorflow.errors.OpError) as error:
            raise SerError(f"Cannot get VGGish from {model} ({error}). {FIX}") from error
        return _load(folder, digest), digest, folder


@lru_cache(maxsize=1)
def _load(folder: Path, digest: str) -> Model:
    """`digest` is there so that weights changed in place are loaded again."""
    tensorflow, hub = _libraries()
    from google.protobuf.message import DecodeError

    damaged = (OSError, LookupError, RuntimeError, TypeError, ValueError, DecodeError)
    try:
        model: Model = hub.load(str(folder))
        trial = np.asarray(model(np.zeros(PATCH, np.float32)))
    except (tensorflow.errors.OpError, *damaged) as error:
        raise SerError(f"Cannot load VGGish from {folder} ({error}). {FIX}") from error
    if trial.shape != (1, WIDTH) or not np.isfinite(trial).all():
        raise SerError(f"The model in {folder} gives no {WIDTH} finite values for a patch. {FIX}")
    return model


def _libraries() -> tuple[ModuleType, ModuleType]:
    warnings.filterwarnings("ignore", "pkg_resources is deprecated", module="tensorflow_hub")
    try:
        import tensorflow
        import tensorflow_hub
    except ImportError as error:
        raise SerError(
            f"The vggish group needs ser's `vggish` extra ({error}). "
            "In ser's checkout, run: pip install '.[vggish]'"
        ) from error
    return tensorflow, tensorflow_hub
