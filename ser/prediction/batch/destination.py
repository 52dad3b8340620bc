"""What `--out` and `--format` mean together."""

from dataclasses import dataclass
from pathlib import Path

from ser.errors import SerError
from ser.prediction.output import SUFFIXES, TIMELINES

TABLE_STEM = "predictions"


@dataclass(frozen=True)
class Destination:
    """A file, or a `folder` of timelines, or with neither the standard output."""

    format: str
    file: Path | None = None
    folder: Path | None = None


def destination_of(out: Path | None, output_format: str | None) -> Destination:
    """A name is a file's if it ends like one. Its suffix then gives the format."""
    if out is None or str(out) == "-":
        return Destination(output_format or "table")
    out = out.expanduser()
    if out.exists() and not (out.is_file() or out.is_dir()):
        raise SerError(f"{out} is no file or folder. Leave out --out to write to standard output.")
    suffix = "" if out.is_dir() else out.suffix.lower()
    if fitting := [name for name, own in SUFFIXES.items() if own.lower() == suffix]:
        if output_format not in (None, *fitting) and suffix != SUFFIXES["table"]:
            raise SerError(
                f"--format {output_format} does not fit the name {out}. Leave out --format, or "
                f"end the name with {SUFFIXES[str(output_format)]}."
            )
        return Destination(output_format or fitting[0], file=out)
    if out.is_file() or (suffix[1:].isalpha() and output_format not in TIMELINES):
        raise SerError(
            f"ser writes no file such as {out}. Give --out a folder, or a name that ends with "
            f"{', '.join(dict.fromkeys(SUFFIXES.values()))}."
        )
    output_format = output_format or "table"
    if output_format in TIMELINES:
        return Destination(output_format, folder=out)
    return Destination(output_format, file=out / f"{TABLE_STEM}{SUFFIXES[output_format]}")
