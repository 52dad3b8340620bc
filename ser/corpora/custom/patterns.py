"""File-name patterns such as `{speaker}_{label}_*.wav`."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ser.errors import SerError
from ser.metadata.text import tidy

ROLES = ("speaker", "label", "session")
FIELD = re.compile(r"\{(\w+)(?::([1-9]\d?))?\}")
WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


class Pattern:
    """Matches the end of a relative path, in any letter case, with or without its extension."""

    def __init__(self, text: str, attributes: Sequence[str] = ()) -> None:
        self.text, self.attributes = text, attributes
        pieces = re.split(r"(\{[^{}]*\}|\*\*/|\*+|\?)", tidy(text).replace("\\", "/"))
        self.fields = [field[1] for piece in pieces if (field := FIELD.fullmatch(piece))]
        has_stray_brace = any(set(p) & set("{}") for p in pieces if not FIELD.fullmatch(p))
        is_unknown = not set(self.fields) <= {*ROLES, *attributes}
        if (
            is_unknown
            or has_stray_brace
            or not self.fields
            or len(set(self.fields)) < len(self.fields)
        ):
            raise SerError(
                f"The pattern {text} must hold {{speaker}}, {{label}} or {{session}}, each at most "
                "once, and no other braces. Use * for the rest, as in {speaker}_{label}_*.wav. "
                "A name in corpus.attributes may be a field too."
            )
        self._regex = re.compile("(?:.*/)?" + "".join(map(_expression, pieces)), re.IGNORECASE)

    def match(self, path: str) -> dict[str, str] | None:
        path = tidy(path)
        bare = path.removesuffix(PurePosixPath(path).suffix)
        found = self._regex.fullmatch(bare) or self._regex.fullmatch(path)
        return dict(zip(self.fields, found.groups(), strict=True)) if found else None


def _expression(piece: str) -> str:
    if field := FIELD.fullmatch(piece):
        return f"([^/]{{{field[2]}}})" if field[2] else "([^/]+?)"
    return WILDCARDS.get(piece if piece.strip("*") else piece[:1]) or re.escape(piece)
