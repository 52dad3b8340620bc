"""The git and DVC repository around a project: what it keeps private, and its first commit."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from configobj import ConfigObj, ConfigObjError

from ser.audio.formats import SUFFIXES
from ser.core.files import write_bytes
from ser.core.layout import UNSET_PATH
from ser.errors import SerError, listed
from ser.project.outputs import dvc_rules, git_rules

# DVC hashes these, so their line ends must be the same on every system.
HASHED_TEXT = ["/dvc.yaml", "/params.yaml", f"/{UNSET_PATH}", "/metrics/**"]
RULE_FILES = [".gitattributes", ".gitignore", ".dvcignore", ".dvc/config"]
FIRST_LINE, LAST_LINE = "# ser's rules, which it rewrites:", "# End of ser's rules."


def start(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _call(folder, "git", "init", "--quiet")
    if not (folder / ".dvc").exists():
        _call(folder, sys.executable, "-m", "dvc", "init", "--quiet")


def write_rules(folder: Path, pipeline: Mapping[str, Any]) -> None:
    """Keep voices out of git, the user's files out of DVC's reach, and DVC off the network."""
    recordings = [f"*{_any_case(suffix)}" for suffix in sorted(SUFFIXES)]
    # data/unlabelled holds the user's audio, or the features that an earlier ser put there.
    ignored = ["/dvc_plots/", ".partial-*", "/data/unlabelled", *git_rules(pipeline), *recordings]
    write_block(folder / ".gitignore", ignored)
    write_block(folder / ".dvcignore", [*dvc_rules(pipeline), ".partial-*"])
    write_block(folder / ".gitattributes", [f"{path} text=auto eol=lf" for path in HASHED_TEXT])
    _switch_off_reporting(folder / ".dvc" / "config")


def untrack_outputs(folder: Path, pipeline: Mapping[str, Any]) -> None:
    """Ignoring does nothing for a file that git has already taken."""
    rules = [f"--exclude={rule}" for rule in git_rules(pipeline)]
    command = ["git", "ls-files", "-z", "--cached", "--ignored", *rules]
    found = subprocess.run(command, cwd=folder, capture_output=True).stdout  # None without git.
    if names := os.fsdecode(found).split("\0")[:-1]:
        _call(folder, "git", "update-index", "--force-remove", "--", *names)
        print(
            "git no longer tracks these outputs, which hold voices or come from them. Earlier "
            f"commits still hold them, so do not publish those.{listed(names, 10)}",
            file=sys.stderr,
        )


def track(folder: Path, paths: list[str], commit: bool) -> None:
    _call(folder, "git", "add", "--force", *RULE_FILES, *paths)
    if commit:
        _call(folder, "git", *_identity(folder), "commit", "--quiet", "-m", "Start a ser project")


def _any_case(text: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", text)


def write_block(path: Path, rules: list[str]) -> None:
    """Replace ser's block of rules, or add it at the end. The user's lines stay as they are."""
    block = "\n".join([FIRST_LINE, *rules, LAST_LINE]).encode()
    text = path.read_bytes() if path.exists() else b""
    before, _, rest = text.partition(FIRST_LINE.encode())
    _, ended, after = rest.partition(LAST_LINE.encode())
    if not ended:
        before, after = text.rstrip() + b"\n" if text.strip() else b"", b"\n"
    write_bytes(path.resolve(), before + block + after)


def _switch_off_reporting(path: Path) -> None:
    """Unless the user has chosen otherwise."""
    try:
        config = ConfigObj(str(path), encoding="utf-8", indent_type="    ")
    except ConfigObjError as error:
        raise SerError(f"{path} is not a valid DVC configuration: {error}") from error
    core = config.setdefault("core", {})
    if missing := [name for name in ("analytics", "check_update") if name not in core]:
        core.update(dict.fromkeys(missing, "false"))
        path.parent.mkdir(exist_ok=True)
        config.write()


def _identity(folder: Path) -> list[str]:
    """git refuses to commit for a user who has not told it a name yet."""
    known = subprocess.run(["git", "var", "GIT_COMMITTER_IDENT"], cwd=folder, capture_output=True)
    stand_in = ["-c", "user.name=ser init", "-c", "user.email=ser@localhost"]
    return stand_in if known.returncode else []


def _call(folder: Path, *command: str) -> None:
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SerError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
