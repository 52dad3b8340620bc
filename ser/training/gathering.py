"""Which feature tables a run uses. DVC cannot make dependencies out of a list."""

import json
from collections.abc import Sequence
from pathlib import Path

from ser.files import file_digest, write_json

GATHERED = "groups.json"


def gather(data: Path, groups: Sequence[str]) -> None:
    """Name the listed groups' tables by content, so that a dropped group's table counts no more."""
    digests = {name: file_digest(table_of(data, name)) for name in sorted(groups)}
    write_json(data / GATHERED, digests)


def gathered(data: Path) -> list[str]:
    return list(json.loads((data / GATHERED).read_bytes()))


def table_of(data: Path, group: str) -> Path:
    return data / "features" / f"{group}.parquet"
