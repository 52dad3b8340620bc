"""What every corpus reader declares and returns."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ser.audio import formats
from ser.corpora.settings import Source
from ser.metadata.labels import class_name
from ser.metadata.text import some

# A clip's path, start, end and channel.
Place = tuple[str, float | None, float | None, int | None]


@dataclass(frozen=True)
class Clip:
    """`path` is relative to the corpus. `session` defaults to the speaker."""

    path: str
    label: str
    speaker: str = ""
    session: str = ""
    start: float | None = None
    end: float | None = None
    ratings: tuple[tuple[str, float], ...] = ()
    """Each rating that it has, by name. With any, its `label` may be empty."""

    channel: int | None = None
    """Counted from 1. None is the whole recording."""

    attributes: tuple[tuple[str, str], ...] = ()
    rater: str = ""
    """Who gave the label and ratings. Several raters give a `Clip` each, for the same place."""

    @property
    def place(self) -> Place:
        return self.path, self.start, self.end, self.channel

    def with_attributes(self, others: Mapping[str, str]) -> "Clip":
        """`others` fill in what it lacks."""
        if not others:
            return self
        own = {name: value for name, value in self.attributes if class_name(value)}
        return replace(self, attributes=tuple({**others, **own}.items()))


@dataclass
class Scan:
    """`problems` are clips that cannot be used. `notes` stop nothing.

    `account` says where the labels came from, and which column took which role.
    """

    clips: list[Clip] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    account: list[str] = field(default_factory=list)

    def note_files(self, paths: list[str], what: str) -> None:
        if paths:
            self.notes.append(f"{len(paths)} file(s) {what}: {some(paths)}.")


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None = None


@dataclass(frozen=True)
class Corpus:
    title: str
    scan: Callable[[Path, Source], Scan]
    layout: str
    licence: str = ""
    acted: bool = True
    published_counts: Mapping[str, int] = field(default_factory=dict)
    # The SHA-256 of what `sha256sum` prints for the original files, in name order.
    published_digest: str | None = None
    downloads: tuple[Download, ...] = ()
    # Fills a folder with artificial recordings. Results on such a corpus are marked synthetic.
    generate: Callable[[Path], None] | None = None


def recordings(root: Path) -> list[str]:
    return [path.relative_to(root).as_posix() for path in formats.find(root)]


def named_like(root: Path, stem: str, scan: Scan) -> Iterator[tuple[str, re.Match[str]]]:
    """Each recording whose stem matches, once. The others are noted in `scan`."""
    seen: set[str] = set()
    others: list[str] = []
    repeats: list[str] = []
    for path in recordings(root):
        match = re.fullmatch(stem, Path(path).stem)
        if match and match[0] not in seen:
            seen.add(match[0])
            yield path, match
        else:
            (repeats if match else others).append(path)
    scan.note_files(others, "left out, as not part of the speech corpus")
    scan.note_files(repeats, "left out, as a second copy of a clip")


def by_file_name(
    stem: str, labels: Mapping[str, str], women: Container[str] = ()
) -> Callable[[Path, Source], Scan]:
    """A scan of stems with the groups `speaker` and `label`. `labels` spells out label codes.

    If the speakers' genders are published, `women` holds the women's ids.
    """

    def scan(root: Path, source: Source) -> Scan:
        found = Scan()
        for path, name in named_like(root, stem, found):
            label = labels.get(name["label"], name["label"])
            gender = {"gender": "female" if name["speaker"] in women else "male"} if women else {}
            found.clips.append(Clip(path, label, name["speaker"]).with_attributes(gender))
        return found

    return scan
