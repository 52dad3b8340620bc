"""The versions of the libraries that decide a result."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version

# These move, schedule, validate or print. No value depends on them.
PLUMBING = {
    "filelock", "google", "httpx", "httpx2", "huggingface_hub", "joblib", "platformdirs", "pooch",
    "psutil", "pydantic", "ray", "requests", "rich", "ruamel", "threadpoolctl", "tqdm", "typer",
}  # fmt: skip
# What a library computes with, or loads, although ser need not import it.
BEHIND = {
    "librosa": ["numba", "scipy", "soxr"],
    "onnxruntime": ["silero_vad"],
    "silero_vad": ["onnxruntime"],
    "sklearn": ["scipy"],
    "tensorflow_hub": ["tf_keras"],
}
DISTRIBUTIONS = {"sklearn": "scikit-learn"}
MAIN = ["av", "librosa", "numpy", "opensmile", "pandas", "scipy", "sklearn", "torch"]


def library_versions(imported: Iterable[str]) -> list[str]:
    """A line such as `numpy 2.4.6` for each library behind these imports."""
    names = {module.partition(".")[0] for module in imported}
    names -= {"", "ser", *sys.stdlib_module_names, *PLUMBING}
    names |= {other for name in names for other in BEHIND.get(name, [])}
    return [f"{name} {_version(name)}" for name in sorted(names)]


def main_versions() -> list[tuple[str, str]]:
    """Those that the report lists. Python's patch level would rerun it on every other machine."""
    own = [("ser", _version("ser")), ("Python", "{}.{}".format(*sys.version_info))]
    return own + [(DISTRIBUTIONS.get(name, name), _version(name)) for name in MAIN]


@cache
def installed_with(package: str) -> list[str]:
    """The top-level modules of the same distribution."""
    providers = packages_distributions()
    return [name for name, own in providers.items() if own == providers.get(package)]


@cache
def _version(package: str) -> str:
    """Without a build's tag, such as torch's `+cpu`, which differs between machines."""
    with suppress(PackageNotFoundError):
        return version(DISTRIBUTIONS.get(package, package)).partition("+")[0]
    # Slow, as it reads the file list of everything that is installed.
    providers = packages_distributions().get(package)
    return version(providers[0]).partition("+")[0] if providers else "missing"
