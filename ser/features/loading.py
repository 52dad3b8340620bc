"""Loading each extractor once in a process, however many threads ask for it."""

import threading
from functools import lru_cache

from ser.features.base import Extractor, FeatureGroup

_loading = threading.Lock()


def loaded(group: FeatureGroup, record: str) -> Extractor:
    """`record` tells apart other weights under the same name."""
    with _loading:
        return _load(group, record)


@lru_cache(maxsize=8)
def _load(group: FeatureGroup, record: str) -> Extractor:
    return group.load()
