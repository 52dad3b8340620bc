"""Finds the file that a table's cell means, however its path was written."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from ser.audio.formats import SUFFIXES
from ser.metadata.text import tidy, unescaped

Parts = tuple[str, ...]
# ELAN's and Praat's exports name the annotation, which has its recording's stem.
ANNOTATION_SUFFIXES = (".eaf", ".textgrid")
UPLOAD = re.compile(r"(?:(?:.*/)?upload/(?:\d+/)?)?[0-9a-f]{8}-([^/]+)")
URL = re.compile(r"(?:.*/local-files/\?d=|\w{2,}://)([^?]*).*")


@dataclass(frozen=True)
class _Match:
    paths: list[str]
    above: Parts = ()  # The folders that the cell names before those of the indexed path.
    is_tail: bool = False  # Whether the cell names only the end of the indexed path.


class FileIndex:
    """Relative paths, looked up by any trailing part, with or without extension or case."""

    def __init__(self, paths: Iterable[str], folder_name: str = "") -> None:
        self._folder_name = tidy(folder_name).lower()
        self._whole: dict[Parts, list[str]] = defaultdict(list)
        self._tails: dict[Parts, list[str]] = defaultdict(list)
        self._folders: set[Parts] = set()
        for path in dict.fromkeys(paths):
            parts = _parts(path)
            self._whole[parts].append(path)
            for at in range(1, len(parts)):
                self._tails[parts[at:]].append(path)
                self._folders.add(parts[:at])

    def matches(self, written: str) -> list[str]:
        """The paths that one cell could mean, whatever the other rows say."""
        return self._match(written).paths

    def resolve(self, column: Iterable[str]) -> dict[str, list[str]]:
        """For each cell, the paths that fit best: none if it is missing, several if ambiguous.

        A path with extra leading folders may have been written from a folder above, or on another
        machine. Or its file is missing, and has a namesake here. The other rows tell which.
        """
        found = {written: self._match(written) for written in dict.fromkeys(column)}
        bases = {match.above for match in found.values() if match.paths}
        claims = defaultdict(set)
        for match in found.values():
            if len(match.paths) == 1 and not match.is_tail:
                claims[match.paths[0]].add(match.above[-1:])
        ours = {base[:-1] for base in bases if base[-1:] == (self._folder_name,)}
        with_folders = {m.above for m in found.values() if any("/" in path for path in m.paths)}

        def is_another_file(match: _Match) -> bool:
            if len(match.paths) != 1 or match.above[-1:] == (self._folder_name,):
                return False
            if not match.above:
                return match.is_tail and match.paths[0] in claims
            is_absolute = match.above[0] == "" or match.above[0].endswith(":")
            if self._folders and not is_absolute and match.above not in with_folders:
                return True  # The corpus has subfolders, and the cell names one that is missing.
            outer = (match.above[:at] for at in range(is_absolute, len(match.above)))
            return len(claims[match.paths[0]]) > 1 or any(
                base in bases or base in ours for base in outer
            )

        return {cell: [] if is_another_file(m) else m.paths for cell, m in found.items()}

    def _match(self, written: str) -> _Match:
        written = tidy(written).replace("\\", "/")
        match = self._match_path(written)
        if not match.paths and (plain := _plain_path(written)) != written:
            written, match = plain, self._match_path(plain)
        upload = UPLOAD.fullmatch(written)
        if not match.paths and (upload or written.isdigit()):
            name = _plain_name(upload[1] if upload else written)
            return _Match(self._by_plain_name.get(name, []), is_tail=True)
        return match

    def _match_path(self, written: str) -> _Match:
        parts = _parts(written)
        if parts in self._whole:
            return _Match(_closest(self._whole[parts], written))
        if parts in self._tails and parts[:-1] not in self._folders:
            return _Match(_closest(self._tails[parts], written), is_tail=True)
        for at in range(1, len(parts)):
            if parts[at - 1 : -1] in self._folders and parts[at - 1] != self._folder_name:
                break  # That folder exists here, and the file is not in it.
            if parts[at:] in self._whole:
                return _Match(_closest(self._whole[parts[at:]], written), parts[:at])
        return _Match([])

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for paths in self._whole.values():
            for path in paths:
                names[_plain_name(path)].append(path)
        return names


def has_audio_suffix(written: str) -> bool:
    return f".{_plain_path(written).rpartition('.')[2].lower()}" in SUFFIXES and "." in written


def _plain_path(written: str) -> str:
    """The path in a URL, or behind the apostrophe that keeps it from being a formula."""
    if url := URL.fullmatch(written):
        return "/" + unquote(url[1]).lstrip("/")
    return plain if (plain := unescaped(written)) != written else unquote(written.strip('"'))


def _plain_name(path: str) -> str:
    """Label Studio drops an upload's spaces and punctuation, and spreadsheets the zeros of 007."""
    name = re.sub(r"[^-\w.]", "", _parts(path)[-1].replace(" ", "_"))
    return (name.lstrip("0") or "0") if name.isdigit() else name


def _closest(paths: list[str], written: str) -> list[str]:
    """Of paths that differ in extension or case, those that are spelt as written."""
    if not 1 < len(paths) <= 50:
        return paths
    name = written.rpartition("/")[2]
    names = {path: tidy(path).rpartition("/")[2] for path in paths}
    exact = [path for path in paths if names[path] == name]
    return exact or [path for path in paths if names[path].lower() == name.lower()] or paths


def _parts(written: str) -> Parts:
    """An absolute path starts with an empty part, or with its drive."""
    *folders, name = tidy(written.lower()).replace("\\", "/").split("/")
    stem, _, suffix = name.rpartition(".")
    if stem and (f".{suffix}" in SUFFIXES or f".{suffix}" in ANNOTATION_SUFFIXES):
        name = stem
    kept = (part for at, part in enumerate(folders) if part not in (".", "..") and (part or not at))
    return (*kept, name)
