"""A batch's predictions in order, labelling only the recordings that are not finished."""

import json
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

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
    states = [_state(path) for path in recordings]
    settings: list[Any] = [_identity(model), {k: _content(v) for k, v in options.items()}]
    together = options["adapt"]
    if together:  # Each result then depends on all the recordings.
        settings.append([[str(path.absolute()) for path in recordings], states])
    shared = digest(json.dumps(settings).encode())
    stamps = [f"{shared} {state}" for state in states]
    done = [journal.has(path, stamp) for path, stamp in zip(recordings, stamps, strict=True)]
    done = [own and state is not None for own, state in zip(done, states, strict=True)]
    if together and not all(done):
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


def _content(option: Any) -> Any:
    return file_digest(option) if isinstance(option, Path) else option
