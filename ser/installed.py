"""Fingerprints that stand for source files in a project that has no checkout."""

from pathlib import Path

from ser.code import ROOT, digest_files, source_files
from ser.files import file_digest, write_text
from ser.settings import FeatureSettings


def write_fingerprints(package: str, features: FeatureSettings, out: Path) -> None:
    groups = ROOT / "ser" / "features"
    any_group = source_files(*(f"ser.features.{path.stem}" for path in groups.glob("*.py")))
    weights = [file_digest(path) for path in _named_files(features)]
    for stage in (ROOT / package).glob("[a-z]*.py"):
        files = source_files(f"{package}.{stage.stem}")
        lines = [digest_files(files)]
        if groups / "registry.py" in files:  # It imports any group by name.
            lines += [digest_files(any_group), *weights]
        if ROOT / "ser" / "report" / "__init__.py" in files:
            lines.append(digest_files((ROOT / "ser" / "report").glob("templates/*")))
        write_text(out / f"{stage.stem}.txt", "\n".join(lines) + "\n")


def _named_files(features: FeatureSettings) -> list[Path]:
    """Weights on disk that the groups' parameters name."""
    values = (value for options in features.options.values() for value in options.values())
    paths = [Path(value).expanduser() for value in values if value and isinstance(value, str)]
    return sorted(file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
