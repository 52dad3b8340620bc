import pytest

from ser.core.code import ROOT
from tests.serving.servers import TOKEN, serving

CLASSES_ONLY = ROOT / "tests" / "format_1" / "best"


@pytest.fixture(scope="package", autouse=True)
def _two_cores():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SER_WORKERS", "2")
        yield


@pytest.fixture(scope="package")
def server(_two_cores):
    with serving(CLASSES_ONLY, megabytes=5, minutes=2, requests=4, streams=2) as served:
        yield served


@pytest.fixture(scope="package")
def locked(_two_cores):
    with serving(CLASSES_ONLY, TOKEN) as served:
        yield served


@pytest.fixture(scope="package")
def impatient(_two_cores):
    with serving(CLASSES_ONLY, idle_seconds=1) as served:
        yield served
