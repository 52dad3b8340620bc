import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

gc.set_threshold(100_000)  # As in a stage: the large imports make a million lasting objects.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Some tests load onnxruntime before ser can turn its usage reports off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
CORPORA = os.environ.get("SER_CORPORA")
SLOWEST_FILES = ["dvc", "cluster", "whole_runs", "crashes", "tutorial", "leakage", "bundle"]


def pytest_collection_modifyitems(items):
    """Each file runs on one core, so a slow one that started last would end alone."""
    places = {f"test_{name}": place for place, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SER_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DVC_NO_ANALYTICS", "1")
        yield


@pytest.fixture(scope="session")
def real_corpus():
    def find(name):
        if not CORPORA or not Path(CORPORA, name).is_dir():
            pytest.skip(f"needs the real {name} corpus in $SER_CORPORA/{name}")
        return Path(CORPORA, name)

    return find
