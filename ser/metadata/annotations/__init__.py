"""Praat, ELAN and Audacity files, each read as plain tiers of intervals."""

from collections.abc import Iterator
from pathlib import Path

from ser.audio.formats import visible_files
from ser.errors import SerError
from ser.metadata.annotations.audacity import audacity_tiers
from ser.metadata.annotations.elan import elan_tiers
from ser.metadata.annotations.textgrid import textgrid_tiers
from ser.metadata.annotations.tiers import Tier

SUFFIXES = (".textgrid", ".eaf", ".txt")
MAX_MEGABYTES = 50


def annotation_files(folder: Path) -> Iterator[Path]:
    """The files below a folder that may be annotations, by their suffix."""
    for files in visible_files(folder):
        yield from sorted(file for file in files if file.suffix.lower() in SUFFIXES)


def read_tiers(path: Path, recording: str = "") -> list[Tier]:
    """A file's tiers, by its suffix. A text that is no Audacity label file has none.

    `recording` is the name of the audio file, as ELAN may give each linked file its own offset.
    """
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise SerError(f"The annotation file {path} does not exist.")
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise SerError(
                f"{path} is too large: an annotation file may hold {MAX_MEGABYTES} MB. Remove the "
                "tiers that ser does not need."
            )
        data = path.read_bytes()
    except OSError as error:
        raise SerError(f"{path} cannot be read ({error.strerror}).") from error
    if suffix == ".eaf":
        return elan_tiers(data, path, recording)
    return textgrid_tiers(data, path) if suffix == ".textgrid" else audacity_tiers(data, path)
