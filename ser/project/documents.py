"""Reading and editing YAML files that the user edits too."""

import io
import re
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.tokens import ScalarToken

from ser.core.files import write_text
from ser.errors import SerError

COMMENT = re.compile(r"(?:^|\s)(#.*?)\s*$")


def read_document(path: Path) -> dict[str, Any]:
    try:
        content = round_trip().load(_read_text(path))
    except YAMLError as error:
        raise SerError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise SerError(f"{path} must hold `name: value` lines.")
    return content


def write_document(path: Path, content: dict[str, Any]) -> None:
    """An existing file keeps every comment, and also its layout if no value has changed."""
    round_trip().dump(content, stream := io.StringIO())
    text = stream.getvalue()
    if path.exists():
        if content == read_document(path):
            return
        text = _with_comments(_read_text(path), text)
    write_text(path.resolve(), text)


def round_trip() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    return yaml


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SerError(f"{path} is not UTF-8, which DVC needs. Save it as UTF-8.") from error


def _with_comments(old_text: str, new_text: str) -> str:
    """Put each comment back above its line.

    ruamel ties a comment to the value before it, so an edit would move it or drop it.
    """
    (old, above), (new, _) = _lines_and_comments(old_text), _lines_and_comments(new_text)
    kept = {found[1] for found in map(COMMENT.search, new) if found}
    matcher = SequenceMatcher(None, [*map(str.strip, old)], [*map(str.strip, new)], autojunk=False)
    lines = []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for at in range(old_start, old_end):
            lines += above[at]
            if tag == "equal":
                lines.append(new[new_start + at - old_start])
            elif (found := COMMENT.search(old[at])) and found[1] not in kept:
                lines.append(found[1])
        if tag != "equal":
            lines += new[new_start:new_end]
    return "".join(f"{line}\n" for line in [*lines, *above[-1]])


def _lines_and_comments(text: str) -> tuple[list[str], list[list[str]]]:
    """The lines with values, and the comments and blank lines above each and after the last."""
    scalars = [t for t in YAML(typ="safe", pure=True).scan(text) if isinstance(t, ScalarToken)]
    in_text = {n for t in scalars for n in range(t.start_mark.line, t.end_mark.line)}
    lines: list[str] = []
    above: list[list[str]] = [[]]
    for number, line in enumerate(text.removesuffix("\n").split("\n")):
        if line.strip()[:1] in ("", "#") and number not in in_text:
            above[-1].append(line)
        else:
            lines.append(line)
            above.append([])
    return lines, above
