"""Fingerprints of what DVC cannot see: the installed code, its libraries and the weights."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ser.code import ROOT, digest_files, libraries_of, source_files
from ser.errors import SerError
from ser.features import whisper
from ser.features.base import FeatureGroup
from ser.features.digests import weights_digest
from ser.features.registry import listed_group
from ser.files import write_text
from ser.settings import FeatureSettings

GROUPS, REPORT = ROOT / "ser" / "features", ROOT / "ser" / "report"


def write_fingerprints(
    package: str, features: FeatureSettings, groups_of: Mapping[str, Sequence[str]], out: Path
) -> None:
    """Write `<stage>.txt` for each stage, and `groups/<group>.txt` for `extract`.

    `groups_of` names the groups that some stages run. Another stage that can look up a group
    counts as running them all.
    """
    in_use = sorted({*features.groups, *(name for own in groups_of.values() for name in own)})
    weights = {name: _weights(listed_group(name, features)) for name in in_use}

    def write(name: str, files: set[Path], groups: Sequence[str]) -> None:
        files = files | source_files(*(f"ser.features.{group}" for group in groups))
        lines = [f"code {digest_files(files)}", *libraries_of(files)]
        lines += [f"weights {group} {digest}" for group in groups for digest in weights[group]]
        write_text(out / f"{name}.txt", "".join(f"{line}\n" for line in lines))

    for group in _module_names(GROUPS):
        if group in features.groups:
            write(f"groups/{group}", set(), [group])
        else:
            (out / "groups" / f"{group}.txt").unlink(missing_ok=True)
    for stage in _module_names(ROOT / package) - {"installed"}:
        files = source_files(f"{package}.{stage}")
        if REPORT / "__init__.py" in files:
            files |= set(REPORT.glob("templates/[!.]*"))
        write(stage, files, groups_of.get(stage, in_use if GROUPS / "registry.py" in files else []))


def _module_names(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("[a-z]*.py")}


def _weights(group: FeatureGroup) -> list[str]:
    """Digests, found without loading the network where that can be avoided."""
    try:
        if isinstance(group, whisper.Group):
            model = group.pretrained()
            config = hashlib.sha256(json.dumps(model.config, sort_keys=True).encode()).hexdigest()
            return [config, *model.digests()]
        if group.weights_field and not group.field_on_disk():
            return [str(group.record()["weights"])]
    except SerError:  # `check` says why, and stages that need no weights can still run.
        return ["missing"]
    return [weights_digest(file) for file in _files_named(vars(group).values())]


def _files_named(options: Iterable[object]) -> list[Path]:
    paths = [Path(value).expanduser() for value in options if value and isinstance(value, str)]
    files = [file for path in paths for file in (path, *sorted(path.rglob("[!.]*")))]
    return [file for file in files if file.is_file()]
