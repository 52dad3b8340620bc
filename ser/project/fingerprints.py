"""Fingerprints that stand for source files in a project that has no checkout."""

from pathlib import Path
from typing import Any

from ser.code import ROOT, code_digest, digest_files, source_files
from ser.files import file_digest, write_text
from ser.settings import FeatureSettings

GROUPS, REPORT = ROOT / "ser" / "features", ROOT / "ser" / "report"


def write_fingerprints(package: str, features: FeatureSettings, out: Path) -> None:
    """Write `<stage>.txt` for each stage, and `groups/<group>.txt` for `extract`."""
    groups = {
        name: [code_digest(f"ser.features.{name}"), *_weights(features.options.get(name, {}))]
        for name in sorted(path.stem for path in GROUPS.glob("[a-z]*.py"))
    }
    for name, lines in groups.items():
        _write(out / "groups" / f"{name}.txt", lines)
    for stage in (ROOT / package).glob("[a-z]*.py"):
        files = source_files(f"{package}.{stage.stem}")
        lines = [digest_files(files)]
        if GROUPS / "registry.py" in files and stage.stem != "extract":  # It may run any group.
            lines += [line for group in groups.values() for line in group]
        if REPORT / "__init__.py" in files:
            lines.append(digest_files(REPORT.glob("templates/*")))
        _write(out / f"{stage.stem}.txt", lines)


def _weights(options: dict[str, Any]) -> list[str]:
    """The digests of the files on disk that a group's parameters name."""
    paths = [Path(v).expanduser() for v in options.values() if v and isinstance(v, str)]
    files = [file for path in paths for file in (path, *sorted(path.rglob("*")))]
    return [file_digest(file) for file in files if file.is_file()]


def _write(path: Path, lines: list[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))
