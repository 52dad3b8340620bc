"""A model as a folder of safetensors and JSON, which needs neither DVC nor the training data."""

import hashlib
import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors.numpy

from ser.audio.sketches import Sketches
from ser.bundle.provenance import Provenance
from ser.core.files import atomic, file_digest, tensor_bytes, write_json, write_text
from ser.core.state import State, nested, part
from ser.errors import SerError
from ser.features.digests import weights_digest
from ser.features.probe import Probe
from ser.features.weight_files import (
    CONFIG,
    LICENCES,
    PREPROCESSORS,
    SAFETENSORS,
    in_folder,
    weight_files,
)

FORMAT = 4
"""Format 3 has no ratings and is never packed. Format 2 has no provenance and cannot tell
unfamiliar audio. Format 1 has no probes either, and does not name the commit of a hub model."""
INDEX, WEIGHTS, CARD = "bundle.json", "model.safetensors", "README.md"
PROBES, SKETCHES, CARRIED = "probes.safetensors", "training_clips.safetensors", "weights/"
SAVED_MODEL = ("saved_model.pb", "variables/*", "assets/*")


@dataclass(frozen=True)
class BundledGroup:
    """A feature group. `carried` is the option that names weights inside the bundle, if any."""

    group: str
    options: dict[str, Any]
    made_with: dict[str, Any]
    carried: str | None = None
    probe: Probe | None = None
    packed_weights: Any = None
    """The digest of the carried weights, if `ser pack` cut them from those in `made_with`."""

    def weights(self) -> Any:
        """What the group's record must have under `weights`."""
        return self.packed_weights or self.made_with.get("weights")


@dataclass(frozen=True)
class Bundle:
    system: str
    classes: list[str]
    audio: dict[str, bool]
    features: list[BundledGroup]
    longest_clip_seconds: float
    held_out: dict[str, Any]
    """The system's entry in summary.json, with its marks. An interval's bounds may be None."""

    provenance: Provenance | None = None
    ratings: list[str] = field(default_factory=list)
    """A model may have ratings, classes or both."""

    packed: dict[str, str] = field(default_factory=dict)
    """The digest of each file that `ser pack` added. Prediction needs none of them."""


def write_bundle(folder: Path, bundle: Bundle, state: State, card: str) -> None:
    with atomic(folder) as scratch:
        scratch.mkdir()
        features = _carry_weights(bundle.features, scratch)
        (scratch / WEIGHTS).write_bytes(tensor_bytes(state))
        probes: State = {}
        for group in features:
            probes |= nested(group.group, group.probe or {})
        (scratch / PROBES).write_bytes(tensor_bytes(probes))
        trained_on = dict(vars(bundle.provenance)) if bundle.provenance else None
        if trained_on:
            (scratch / SKETCHES).write_bytes(tensor_bytes(trained_on.pop("clips")._asdict()))
        files = sorted(path for path in scratch.rglob("*") if path.is_file())
        index = {
            "format": FORMAT,
            **vars(bundle),
            "provenance": trained_on,
            "features": [{k: v for k, v in vars(g).items() if k != "probe"} for g in features],
            "files": {path.relative_to(scratch).as_posix(): file_digest(path) for path in files},
        }
        write_json(scratch / INDEX, index | {"checksum": _checksum(index)})
        write_text(scratch / CARD, card)


def read_bundle(folder: Path) -> tuple[Bundle, State]:
    index = _read_index(folder)
    files = index.pop("files")
    for name, digest in files.items():
        digest_of = weights_digest if name.startswith(CARRIED) else file_digest
        if not (folder / name).is_file() or digest_of(folder / name) != digest:
            raise _damaged(folder / name)
    probes = safetensors.numpy.load_file(folder / PROBES) if PROBES in files else {}
    features = [
        BundledGroup(**group, probe=part(probes, group["group"]) or None)
        for group in index.pop("features")
    ]
    if SKETCHES in files:
        clips = Sketches(**safetensors.numpy.load_file(folder / SKETCHES))
        index["provenance"] = Provenance(**index["provenance"], clips=clips)
    return Bundle(**index, features=features), safetensors.numpy.load_file(folder / WEIGHTS)


def packed_files(folder: Path) -> dict[str, str]:
    """The digest of every file that `ser pack` wrote in this folder. Empty if it wrote none."""
    try:
        index = _read_index(folder)
    except SerError:
        return {}
    added = index.get("packed")
    return index["files"] | added | {INDEX: file_digest(folder / INDEX)} if added else {}


def _read_index(folder: Path) -> dict[str, Any]:
    path = folder / INDEX
    if not path.is_file():
        raise SerError(
            f"{folder} is no model: it has no {INDEX}. Name the folder that the export stage "
            "wrote, data/model, or a copy of it, or `ready` for the model that comes with ser."
        )
    try:
        index = json.loads(path.read_bytes())
        is_newer, checksum = index["format"] > FORMAT, index.pop("checksum", None)
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path) from error
    if is_newer:
        raise SerError(
            f"{folder} has bundle format {index['format']}, but this ser reads up to {FORMAT}. "
            "It was made by a newer version: upgrade ser."
        )
    if checksum != _checksum(index):
        raise _damaged(path)
    del index["format"]
    return index


def _carry_weights(groups: list[BundledGroup], folder: Path) -> list[BundledGroup]:
    """Copy weights from the user's disk, once for the groups that share them."""
    places: dict[Path, str] = {}
    carrying = []
    for group in groups:
        if group.carried:
            source = Path(group.options[group.carried]).expanduser()
            inside = places.setdefault(source, f"{CARRIED}{group.group}")
            group = replace(group, options=group.options | {group.carried: inside})
        carrying.append(group)
    for source, inside in places.items():
        for file in [source] if source.is_file() else _files_to_carry(source):
            copy = folder / inside / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    return carrying


def _files_to_carry(folder: Path) -> list[Path]:
    """Those of a model in Hugging Face's format, or of a TensorFlow SavedModel."""
    weights = weight_files(in_folder(folder), SAFETENSORS)
    patterns = [CONFIG, LICENCES, *PREPROCESSORS, *SAVED_MODEL]
    patterns.append(SAFETENSORS[1] if weights else "model*.safetensors")
    return [*weights, *(file for pattern in patterns for file in folder.glob(pattern))]


def _checksum(index: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(index, sort_keys=True).encode()).hexdigest()


def _damaged(path: Path) -> SerError:
    return SerError(f"{path} is missing or damaged. Copy the model again, or rerun `dvc repro`.")
