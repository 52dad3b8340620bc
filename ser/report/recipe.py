"""What a run was made with: its parameters, libraries and weights, without the user's paths."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from ser.core.layout import UNSET_PATH
from ser.core.libraries import main_versions
from ser.evaluation.scoring import SystemScores

PATHS = re.compile(
    r"corpus\.(more\.[^.]+\.)?(path|labels|speakers)|folds\.file|pretrain\.unlabelled"
)
ON_DISK = "(a local path)"
DIGEST_DIGITS = 12


def parameters(values: Mapping[str, Any]) -> dict[str, list[tuple[str, str]]]:
    """For each section, its parameters under the names that `-S` takes."""
    return {
        section: [(name, _shown(name, value)) for name, value in _leaves(section, own)]
        for section, own in values.items()
    }


def versions(systems: list[SystemScores]) -> list[tuple[str, str]]:
    """Of ser and its main libraries, and of the weights that the systems' features came from."""
    found = dict(main_versions())
    for record in (own for system in systems for own in system.record.get("features", [])):
        if digests := record.get("made_with", {}).get("weights"):
            digests = [digests] if isinstance(digests, str) else digests
            source = None if record["on_disk"] else record["options"].get("model")
            found[f"weights of {record['group']}"] = (
                f"{source or ON_DISK}, digest {', '.join(d[:DIGEST_DIGITS] for d in digests)}"
            )
    return list(found.items())


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) and value:
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}", inner)
    else:
        yield name, value


def _shown(name: str, value: Any) -> str:
    if value in (None, "", UNSET_PATH):
        return "unset"
    if isinstance(value, list):
        return f"[{', '.join(_shown(name, item) for item in value)}]"
    if not isinstance(value, str):
        return json.dumps(value, default=str)
    return ON_DISK if PATHS.fullmatch(name) or _is_path(name, value) else value


def _is_path(name: str, text: str) -> bool:
    """Weights and bundles may be named by a path, or by a hub's name that looks like one."""
    if name.startswith("corpus."):  # Patterns, headers and classes.
        return False
    rooted = text.startswith(("~", ".")) or PureWindowsPath(text).anchor
    return bool(rooted) or (len(PureWindowsPath(text).parts) > 1 and Path(text).exists())
