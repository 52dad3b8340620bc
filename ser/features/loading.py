"""Loading each extractor once in a process, however many threads ask for it."""

import json
import threading
from functools import lru_cache

from ser.errors import SerError
from ser.features.base import Extractor, FeatureGroup

_loading = threading.Lock()


def loaded(group: FeatureGroup, record: str, *, exactly: bool = False) -> Extractor:
    """The group's extractor. `record` is in the key, as a name may come to mean other weights.

    With `exactly`, refuse if this worker's record differs, since the values are cached under it.
    """
    with _loading:
        if exactly:
            _check(group, record)
        return _load(group, record)


@lru_cache(maxsize=8)
def _check(group: FeatureGroup, record: str) -> None:
    wanted, own = json.loads(record), json.loads(json.dumps(group.record()))
    if differences := [f"{k} {own.get(k)}, not {v}" for k, v in wanted.items() if own.get(k) != v]:
        raise SerError(
            f"This worker differs from the first: it has {'; '.join(differences)}. Give all the "
            "same weights and packages. If their processors differ, set the group's `precision`."
        )


@lru_cache(maxsize=8)
def _load(group: FeatureGroup, record: str) -> Extractor:
    return group.load()
