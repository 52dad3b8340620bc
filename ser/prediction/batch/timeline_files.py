"""A timeline file for each recording, named after it."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from ser.core.files import file_digest, write_bytes
from ser.core.text import print_error, printable
from ser.errors import SerError, is_full_disk
from ser.metadata.text import lowered
from ser.prediction.batch.journal import Journal, Version, digest
from ser.prediction.output import TIMELINES
from ser.prediction.results import Prediction, Vocabulary


class TimelineFiles:
    """`names` are the files of the recordings, from `folder`."""

    def __init__(
        self, folder: Path, names: Mapping[Path, str], output_format: str, journal: Journal
    ) -> None:
        self.folder, self._names, self._journal = folder, names, journal
        self._text = TIMELINES[output_format]

    def write(self, predictions: Iterable[Prediction], vocabulary: Vocabulary) -> list[str]:
        """Return why some files could not be written. Each reason was printed as it arose."""
        faults = []
        for prediction in predictions:
            data = self._text(prediction, vocabulary).encode(errors="backslashreplace")
            try:
                self._write(Path(str(prediction.path)), data)
            except (SerError, OSError) as error:
                if is_full_disk(error):
                    raise
                faults.append(f"The timeline of {prediction.path} was not written: {error}")
                print_error(faults[-1])
        return faults

    def _write(self, recording: Path, data: bytes) -> None:
        name = self._names[recording]
        path = self.folder / name
        new = Version(digest(data), os.path.relpath(recording.resolve(), self.folder.resolve()))
        held = file_digest(path) if path.is_file() else ""
        if os.path.lexists(path) and held != new.digest:
            versions = self._journal.versions(name)
            advice = "Move it away, or give another --out."
            if not versions:
                raise SerError(f"{path} exists, and ser did not write it. {advice}")
            earlier = self.folder / versions[-1].recording
            if earlier.is_file() and not earlier.samefile(recording):
                raise SerError(f"{path} is the timeline of {earlier.resolve()}. {advice}")
            if held not in (version.digest for version in versions):
                note = f"Note: {path} was changed after ser wrote it, so it is kept."
                print(printable(note), file=sys.stderr)
                return
        self._journal.add_version(name, new)
        if held != new.digest:
            write_bytes(path, data)


def timeline_names(sources: Mapping[Path, Path], folder: Path, suffix: str) -> dict[Path, str]:
    """`sources` gives each recording the folder that was searched for it, or else its own.

    The folders below that one are kept. Those above it are too, if two names would be the same,
    or if the timelines then lie beside their recordings.
    """
    whole = {path: Path(os.path.abspath(path)) for path in sources}  # noqa: PTH100 (keeps links)
    starts = {source: os.path.abspath(source) for source in set(sources.values())}  # noqa: PTH100
    common = Path(os.path.commonpath(list(starts.values())))
    below = {path: whole[path].relative_to(starts[source]) for path, source in sources.items()}
    places = {(_stem(below[path]), whole[path].parent) for path in sources}
    if common.resolve() == folder.resolve() or len(places) > len({stem for stem, _ in places}):
        below = {path: whole[path].relative_to(common) for path in sources}
    uses = Counter(map(_stem, set(below.values())))
    return {
        path: (name if uses[_stem(name)] > 1 else name.with_suffix("")).as_posix() + suffix
        for path, name in below.items()
    }


def _stem(name: Path) -> str:
    """As a file system that ignores letter case sees it."""
    return lowered(name.with_suffix("").as_posix())
