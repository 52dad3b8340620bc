"""Reading and editing YAML files that the user edits too."""

import io
import re
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ser.errors import SerError
from ser.files import write_text

COMMENT = re.compile(r"(?:^|\s)(#.*?)\s*$")


def read_document(path: Path) -> dict[str, Any]:
    try:
        content = round_trip().load(path)
    except OSError as error:
        raise SerError(f"Cannot read {path}: {error.strerror}.") from error
    except YAMLError as error:
        raise SerError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise SerError(f"{path} must hold `name: value` lines.")
    return content


def write_document(path: Path, content: dict[str, Any]) -> None:
    """An existing file keeps every comment, and also its layout if no value has changed."""
    round_trip().dump(content, stream := io.StringIO())
    lines = stream.getvalue().splitlines()
    if path.exists():
        if content == read_document(path):
            return
        lines = _with_comments(path.read_text("utf-8-sig", "replace").splitlines(), lines)
    write_text(path.resolve(), "".join(f"{line}\n" for line in lines))


def round_trip() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    return yaml


def _with_comments(old: list[str], new: list[str]) -> list[str]:
    """ruamel ties a comment to the value before it, and drops it with that value. Put it back."""
    lost = Counter(_comments(old)) - Counter(_comments(new))
    stripped = [[line.strip() for line in lines] for lines in (old, new)]
    matcher = SequenceMatcher(None, stripped[0], stripped[1], autojunk=False)
    lines = []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        lines += new[new_start:new_end]
        for comment in _comments(old[old_start:old_end]) if tag != "equal" else []:
            if lost[comment]:
                lost[comment] -= 1
                lines.append(comment)
    return lines


def _comments(lines: list[str]) -> list[str]:
    return [found[1] for line in lines if (found := COMMENT.search(line))]
