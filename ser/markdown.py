"""Markdown in which users' labels and names stay text."""

import re
from collections.abc import Mapping, Sequence


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&|])", r"\\\1", " ".join(text.split()))


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    header = list(rows[0])
    lines = [header, ["---"] * len(header), *([row[key] for key in header] for row in rows)]
    return "\n".join(f"| {' | '.join(map(markdown_text, line))} |" for line in lines)
