"""Reading the user's segments in any form, and finding each recording's among them."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from ser.audio import RATE, decoding
from ser.errors import SerError
from ser.metadata import annotations
from ser.metadata.annotations.tiers import decoded
from ser.metadata.filenames import FileIndex
from ser.metadata.kaldi import kaldi_folder
from ser.metadata.roles import vocabulary
from ser.metadata.segments import rttm
from ser.metadata.segments.rows import Assigned, Assignment, Length, Listing
from ser.metadata.segments.table import sheet_of, table_listing
from ser.metadata.segments.tiers import tier_listing
from ser.metadata.sheets import read_sheet
from ser.metadata.table_files import read_bytes
from ser.metadata.text import some

SUFFIXES = (".rttm", ".textgrid", ".eaf", ".csv", ".tsv", ".xlsx", ".json", ".txt")
"""Of a folder's files for one recording, the first by this order is read."""
FOLDER = re.compile(r"[/\\]")


def assign(
    given: Any, recordings: Sequence[str], columns: Mapping[str, Any] | None = None
) -> Assignment:
    """`given` is a file, a folder with a file for each recording, or segments from Python."""
    columns = columns or {}
    if not isinstance(given, str | os.PathLike):
        listing = table_listing(sheet_of(given), columns, partial(_lengths, recordings))
        return _assigned(listing, "segments", recordings)
    path = Path(given)
    if not path.is_dir() or kaldi_folder(path):
        return _assigned(_read(path, recordings, columns), str(path), recordings)
    below = sorted(path.rglob("*"))
    found = (file for suffix in SUFFIXES[::-1] for file in below if file.suffix.lower() == suffix)
    files = {file.relative_to(path).with_suffix("").as_posix(): file for file in found}
    assignment = Assignment()
    for recording, name in _names_of(recordings, list(files), str(path)).items():
        try:
            if isinstance(name, SerError):
                raise name
            assignment |= assign(files[name], [recording], columns)
        except SerError as error:
            assignment[recording] = Assigned(error=str(error))
    return assignment


def _read(path: Path, recordings: Sequence[str], columns: Mapping[str, Any]) -> Listing:
    suffix = path.suffix.lower()
    if suffix in annotations.SUFFIXES:
        linked = Path(recordings[0]).name if recordings else ""
        if (tiers := annotations.read_tiers(path, linked)) or suffix != ".txt":
            return tier_listing(tiers, path)
    if suffix in (".rttm", ".txt", ""):
        text = "" if path.is_dir() else decoded(read_bytes(path))
        if suffix == ".rttm" or rttm.START.match(text):
            return rttm.rttm_listing(text, path)
    sheet = read_sheet(path, vocabulary(columns), {"start"})
    return table_listing(sheet, columns, partial(_lengths, recordings))


def _assigned(listing: Listing, source: str, recordings: Sequence[str]) -> Assignment:
    if "" in listing.segments and len(recordings) > 1:
        raise SerError(
            f"{source} does not say which of the {len(recordings):,} recordings its segments are "
            "in. Give one recording, a table with a file column, or a folder with a file of "
            "segments named after each recording."
        )
    assignment = Assignment()
    for recording, name in _fitting(recordings, list(listing.segments), source).items():
        if isinstance(name, SerError) or not listing.segments[name]:
            error = str(name) if name else f"{recording} has no segments in {source}."
            assignment[recording] = Assigned(error=error)
            continue
        notes = list(listing.notes)
        if name and _names_of([recording], [name], source)[recording] != name:
            notes.append(f"{source} names only {name}, which is taken to be {recording}")
        segments = sorted(listing.segments[name], key=lambda segment: segment[:2])
        assignment[recording] = Assigned(segments, notes)
    return assignment


def _fitting(recordings: Sequence[str], names: list[str], source: str) -> dict[str, str | SerError]:
    """A lone recording may go by any name, as diarisers call one from memory `waveform`."""
    if len(recordings) == len(names) == 1:
        return {recordings[0]: names[0]}
    return _names_of(recordings, names, source)


def _names_of(
    recordings: Sequence[str], names: list[str], source: str
) -> dict[str, str | SerError]:
    """Each recording's name in the source: the end of its path, with or without the extension."""
    index, paths = FileIndex(filter(None, names)), {r: Path(r).absolute() for r in recordings}
    found = {recording: index.matches(path.as_posix()) for recording, path in paths.items()}
    taken = {name for own in found.values() for name in own}
    claims = defaultdict(set)
    for recording, path in paths.items():
        # The source may come from another machine, and RTTM allows no spaces.
        others = index.matches(path.name) or index.matches(path.name.replace(" ", "_"))
        found[recording] = found[recording] or [
            name for name in others if name not in taken or not FOLDER.search(name)
        ]
        for name in found[recording]:
            claims[name].add(str(path))

    def only(recording: str, own: list[str]) -> str | SerError:
        if not own:
            held = f"segments of {some(names, most=5)}" if names else "none"
            return SerError(f"{recording} has no segments in {source}, which has {held}.")
        if len(own) > 1:
            return SerError(
                f"{recording} could be {some(own, ' or ')} in {source}. Give each recording one "
                "name there, with its folder."
            )
        if len(claims[own[0]]) > 1:
            return SerError(
                f"{own[0]} in {source} could be {some(sorted(claims[own[0]]), ' or ')}. Add the "
                "folder to its name there, or label one folder at a time."
            )
        return own[0]

    return {recording: only(recording, own) for recording, own in found.items()}


def _lengths(recordings: Sequence[str], names: list[str]) -> dict[str, Length]:
    fitting = _fitting(recordings, names, "").items()
    return {name: cache(partial(_seconds, own)) for own, name in fitting if isinstance(name, str)}


def _seconds(recording: str) -> float:
    """Infinite for audio from memory or from a pipe, and for a bad file, which is named later."""
    try:
        is_file = Path(recording).is_file()
        return sum(map(len, decoding.stream(recording))) / RATE if is_file else math.inf
    except (SerError, OSError):
        return math.inf
