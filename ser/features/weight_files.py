"""Which files of a model in Hugging Face's format hold its encoder."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from ser.errors import SerError

CONFIG = "config.json"
SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
PREPROCESSORS = ("processor_config.json", "preprocessor_config.json")
LICENCES = "LICEN[CS]E*"
ENCODER_PARTS = {"encoder", "feature_extractor", "feature_projection"}

Lookup = Callable[[str], Path | None]
"""From a file's name to the file, or to None if the model has none of that name."""


def weight_files(lookup: Lookup, forms: Iterable[str]) -> list[Path]:
    """The files of the first of these forms that is there in full. A form is a file or an index."""
    for name in forms:
        if file := lookup(name):
            shards = encoder_shards(file) if name.endswith(".json") else [name]
            files = [found for shard in shards if (found := lookup(shard))]
            if len(files) == len(shards):
                return files
    return []


def encoder_shards(index: Path) -> list[str]:
    """The shards that an index lists, bar those that hold only a decoder or a head."""
    try:
        places = json.loads(index.read_bytes())["weight_map"].items()
        shards = {Path(shard) for tensor, shard in places if ENCODER_PARTS & {*tensor.split(".")}}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SerError(f"{index} is damaged. Delete it, and fetch the model again.") from error
    if outside := [shard for shard in shards if str(shard) != shard.name]:
        raise SerError(f"{index} names {outside[0]}. Put the shards beside it, and name them so.")
    return sorted(shard.name for shard in shards)


def in_folder(folder: Path) -> Lookup:
    return lambda name: folder / name if (folder / name).is_file() else None
