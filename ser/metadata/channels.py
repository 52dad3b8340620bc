"""A table's column of channels: 1 and 2, left and right, L and R, or A and B."""

import re

from ser.errors import SerError
from ser.metadata.labels import class_name
from ser.metadata.roles import how_to_set
from ser.metadata.sheets import Column

SIDES = {"left": 1, "l": 1, "a": 1, "right": 2, "r": 2, "b": 2}
WHOLE = {"", "none", "mix", "mixed", "both", "all", "mono", "stereo"}
CHANNEL = re.compile(rf"(?:channel|chan|ch)?[ _]?(\d\d?|{'|'.join(SIDES)})")


class Channels:
    """Numbers count from 1, unless the column holds a 0."""

    def __init__(self, column: Column | None) -> None:
        self.column = column
        self._names = {cell: _name(cell) for cell in set(column.cells if column else ())}
        self.from_zero = "0" in self._names.values()

    def are_named(self) -> bool:
        """Whether most of the column is channels, and not `phone` and `web`."""
        names = [self._names[cell] for cell in self.column.sample()] if self.column else []
        return any(names) and 2 * names.count(None) < len(names)

    def of(self, row: int) -> int | None:
        """None for the whole recording. An error's text follows the file's name."""
        if not self.column:
            return None
        cell = self.column.cells[row]
        if (name := self._names[cell]) is None:
            raise SerError(
                f"has the channel {cell[:60]!r}. Write a number, or left or right. If the column "
                f"names no channels, give {how_to_set('ignore', self.column.header)}."
            )
        return int(name) + self.from_zero if name.isdigit() else SIDES.get(name)


def _name(cell: str) -> str | None:
    """A number or a side, "" for the whole recording, and None for anything else."""
    if (text := class_name(cell)) in WHOLE:
        return ""
    found = CHANNEL.fullmatch(text)
    return (found[1].lstrip("0") or "0") if found else None
