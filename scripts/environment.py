"""Make `.venv` from a lock file, or bring it up to date. It needs only the standard library."""

import ast
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

VENV, VERSION = Path(".venv"), Path(".python-version").read_text().strip()
PYTHON, UV = VENV / "bin" / "python", VENV / "bin" / "uv"
LOCKS = {"ready": Path("requirements.lock"), "dev": Path("requirements-dev.lock")}
# It holds the folder's path, since an environment that was moved no longer works.
MARK = VENV / ".made-by-make"
PIP_SOURCES = ("index-url", "extra-index-url", "find-links")


def main(extra_lock: list[str]) -> None:
    is_new = not _works()
    if is_new:
        _clear()
    try:
        if is_new:
            VENV.mkdir(exist_ok=True)
            MARK.write_bytes(bytes(VENV.resolve()))
            venv.create(VENV, symlinks=True, with_pip=True)
        stale = [name for name in ["ready", *extra_lock] if not _is_installed(name)]
        if stale and os.environ.get("UV_COMPILE_BYTECODE") == "false":
            _install(*stale)  # The largest wheels then unpack side by side.
        else:
            for name in stale:
                _install(name)
    except (subprocess.CalledProcessError, OSError, KeyboardInterrupt) as error:
        if is_new and not (VENV / ".ready").exists():
            shutil.rmtree(VENV, ignore_errors=True)
        sys.exit(f"Could not set up {VENV}: {str(error) or 'interrupted.'} Run make again.")


def uv_sources(python: Path) -> list[str]:
    """pip's indexes and wheel folders as options for uv, which does not read pip's settings."""
    listed = subprocess.check_output([python, "-m", "pip", "config", "list"], text=True)
    settings = dict(line.partition("=")[::2] for line in listed.splitlines())
    options = ["--index-strategy", "unsafe-best-match"]  # As pip chooses among several indexes.
    for name in PIP_SOURCES:
        given = (settings.get(f"{section}.{name}") for section in (":env:", "install", "global"))
        for value in ast.literal_eval(next(filter(None, given), "''")).split():
            options += [f"--{name}", value]
    return options


def _works() -> bool:
    """An environment of the user's own is used as it is, if its Python starts."""
    if MARK.exists() and not (
        MARK.read_bytes() == bytes(VENV.resolve()) and (VENV / ".ready").exists()
    ):
        return False
    probe = f"import pip, sys; sys.exit(sys.version_info[:2] != {sys.version_info[:2]})"
    return PYTHON.exists() and not subprocess.call([PYTHON, "-c", probe], stderr=subprocess.DEVNULL)


def _clear() -> None:
    if (MARK.exists() or (VENV / ".ready").exists()) and not VENV.is_symlink():
        shutil.rmtree(VENV)
    elif VENV.is_symlink() or (VENV.exists() and any(VENV.iterdir())):
        sys.exit(
            f"{VENV} is no working environment of Python {VERSION}, and make cannot tell that "
            "it made it. Move or delete it, and run make again."
        )


def _digest(name: str) -> str:
    inputs = LOCKS[name].read_bytes() + Path("pyproject.toml").read_bytes()
    return hashlib.sha256(inputs).hexdigest()


def _is_installed(name: str) -> bool:
    stamp = VENV / f".{name}"
    return stamp.exists() and stamp.read_text() == _digest(name)


def _install(*names: str) -> None:
    print(f"Installing {LOCKS[names[-1]]} into {VENV}", file=sys.stderr)
    if not UV.exists():
        (pinned,) = (line for line in LOCKS["dev"].read_text().splitlines() if line[:4] == "uv==")
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", pinned], check=True)
    install = [str(UV), "pip", "install", "--quiet", "--python", str(PYTHON), *uv_sources(PYTHON)]
    # Every stage imports the base packages. Of the far larger test tools, little is ever imported.
    environment = {"UV_COMPILE_BYTECODE": str("ready" in names), **os.environ}
    rest = ["--editable", "."] if "ready" in names else []
    locks = [f"--requirement={LOCKS[name]}" for name in names]
    subprocess.run([*install, *locks, *rest], check=True, env=environment)
    for name in names:
        (VENV / f".{name}").write_text(_digest(name))


if __name__ == "__main__":
    main(sys.argv[1:])
