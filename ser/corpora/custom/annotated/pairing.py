"""Which annotation file belongs to which recording."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ser.metadata.text import lowered

Parts = tuple[str, ...]


@dataclass
class Pairs:
    """`files` are each recording's. A file is `unclear` if it fits several, and `stray` if none."""

    files: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    unclear: dict[Path, list[str]] = field(default_factory=dict)
    stray: list[Path] = field(default_factory=list)


def paired(files: Iterable[Path], folder: Path, recordings: list[str]) -> Pairs:
    """`a.eaf` and `a.wav.eaf` fit the `a.wav` beside them, or else one in a parallel folder."""
    pairs, places = Pairs(), {file: _place(file.relative_to(folder).as_posix()) for file in files}
    if not places:
        return pairs
    folders_of = {path: _place(path)[0] for path in recordings}
    with_audio = {part for folders in folders_of.values() for part in folders}
    # The recordings by their stem or name, and by each of their folders, or by none.
    index = defaultdict(list)
    for path, folders in folders_of.items():
        for name in (_place(path)[1], lowered(path.rpartition("/")[2])):
            for part in {"", *folders}:
                index[name, part].append(path)
    for file, (folders, stem) in places.items():
        # Of grids/anna, only `anna` is also a folder of recordings, and so must fit.
        telling = with_audio.intersection(folders)
        fewest = min((index.get((stem, part), []) for part in ("", *telling)), key=len)
        fits = [path for path in fewest if telling.issubset(folders_of[path])]
        fits = [path for path in fits if folders_of[path] == folders] or fits
        if not fits:
            pairs.stray.append(file)
        elif len({folders_of[path] for path in fits}) > 1:
            pairs.unclear[file] = fits
        else:  # ELAN's users keep a video and the sound taken from it.
            best = min(fits, key=lambda path: not path.lower().endswith((".wav", ".flac")))
            pairs.files[best].append(file)
    return pairs


def _place(path: str) -> tuple[Parts, str]:
    *folders, name = lowered(path).split("/")
    return tuple(folders), name.rpartition(".")[0]
