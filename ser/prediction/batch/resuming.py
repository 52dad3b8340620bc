"""A batch's predictions in order, labelling only the recordings that are not finished."""

import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ser.audio import sources
from ser.bundle.storage import INDEX
from ser.core.code import code_digest
from ser.core.files import file_digest
from ser.features.registry import GROUPS
from ser.prediction.batch.journal import Journal, digest
from ser.prediction.model import Model
from ser.prediction.results import Prediction
from ser.systems import SYSTEMS


def resumed(
    model: Model, recordings: Sequence[Path], options: dict[str, Any], journal: Journal
) -> Iterator[Prediction]:
    """`options` are those of `Model.stream`. A recording that failed is tried again."""
    stamps = _stamps(model, recordings, options)
    done = [bool(s) and journal.has(path, s) for path, s in zip(recordings, stamps, strict=True)]
    if options["adapt"] and not all(done):
        done = [False] * len(done)
    if any(done):
        print(f"{sum(done):,} of {len(done):,} recording(s) were finished before.", file=sys.stderr)
    waiting = [path for path, is_done in zip(recordings, done, strict=True) if not is_done]
    fresh = model.stream(waiting, **options) if waiting else iter(())

    def in_order() -> Iterator[Prediction]:
        for path, stamp, is_done in zip(recordings, stamps, done, strict=True):
            prediction = journal.prediction(path) if is_done else next(fresh)
            if not (is_done or prediction.error):
                journal.keep(path, stamp, prediction)
            yield prediction
        next(fresh, None)  # Lets the stream close its workers.

    return in_order()


def _stamps(model: Model, recordings: Sequence[Path], options: dict[str, Any]) -> list[str]:
    """For each recording, a digest of all that shapes its result. Empty if that cannot be told."""
    segments = options["segments"] or {}
    states = [(_state(path), segments.get(sources.name_of(path))) for path in recordings]
    settings: list[Any] = [_identity(model), options | {"segments": None}]
    if options["adapt"]:  # Each result then depends on all the recordings.
        settings += [states, [str(path.absolute()) for path in recordings]]
    shared = digest(repr(settings).encode())
    return [digest(repr([shared, state]).encode()) if state[0] else "" for state in states]


def _state(path: Path) -> tuple[int, int, int] | None:
    """What any change to a file alters, found without reading an archive again. None for a pipe."""
    try:
        found = path.stat()
    except OSError:
        return None
    is_file = stat.S_ISREG(found.st_mode)
    return (found.st_size, found.st_mtime_ns, found.st_ctime_ns) if is_file else None


def _identity(model: Model) -> list[str]:
    """The bundle's index, which holds the digest of each file, and the code that runs it."""
    modules = [SYSTEMS.module(model.bundle.system)]
    modules += [GROUPS.module(feature.group) for feature in model.bundle.features]
    return [file_digest(model.folder / INDEX), code_digest("ser.prediction.model", *modules)]
