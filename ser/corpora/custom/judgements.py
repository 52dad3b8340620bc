"""What the raters say in each row of a table: a class, ratings or both."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ser.errors import SerError
from ser.metadata.label_studio import Mark, marks, value_for
from ser.metadata.labels import class_name, is_rating
from ser.metadata.ratings import doubtful, missing_codes, rating
from ser.metadata.roles import Roles
from ser.metadata.sheets import Column


class Judgement(NamedTuple):
    mark: Mark
    label: str
    ratings: tuple[tuple[str, float], ...]
    rater: str


class Judgements:
    """The first column of the label and of each rating is the first rater's, and so on."""

    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        self.ratings = {name: each for name, each in roles.judged.items() if name != "label"}
        label = roles.taken.get("label")
        self.labels = roles.judged.get("label", [label] if label else [])
        self.width = max(1, len(self.labels), *map(len, self.ratings.values()))
        self.notes: list[str] = []
        # A large table repeats a few values.
        self._label, self._rating = cache(self._read_label), cache(rating)
        self._codes = {name: self._find_codes(name, each) for name, each in self.ratings.items()}

    def is_filled(self, row: int) -> bool:
        columns = (column for each in (self.labels, *self.ratings.values()) for column in each)
        return any(column.cells[row] not in ("", "[]") for column in columns)

    def of(self, row: int) -> Iterator[Judgement]:
        """An error's text follows the file's name."""
        named = self.roles.cell("rater", row).lower()
        for at in range(self.width):
            cell = self.labels[at].cells[row] if at < len(self.labels) else ""
            if (regions := marks(cell)) is None:
                raise SerError(f"has a label in JSON that names no class: {cell[:60]}")
            rater = f"{named} {at + 1}" if self.width > 1 else named
            for mark in regions:
                ratings = tuple(self._ratings(row, at, mark))
                yield Judgement(mark, self._label(mark.values), ratings, rater)

    def _read_label(self, values: tuple[str, ...]) -> str:
        names = sorted({class_name(value) for value in values} - {""})
        if len(names) > 1:
            raise SerError(f"has {len(names)} labels: {', '.join(names)}.")
        label = "".join(names)
        may_be_blank = self.ratings or len(self.labels) != 1 or "rater" in self.roles.taken
        if is_rating(label) or not (label or may_be_blank):
            shown = f": {values[0]} is no class" if any(values) else ""
            raise SerError(f"has no label{shown}.")
        return label

    def _ratings(self, row: int, at: int, mark: Mark) -> Iterator[tuple[str, float]]:
        for name, columns in self.ratings.items():
            if at < len(columns):
                try:
                    value = self._rating(value_for(mark, columns[at].cells[row]))
                except SerError as error:
                    raise SerError(f"has the {columns[at].header} {error}") from error
                if value is not None and value not in self._codes[name]:
                    yield name, value

    def _find_codes(self, name: str, columns: list[Column]) -> set[float]:
        """The values of a rating that stand for no answer. Each gets a note, as do strays."""
        counts: Counter[float] = Counter()
        first_rows: dict[float, int] = {}
        for column in columns:
            for row, cell in enumerate(column.cells):
                with suppress(SerError):  # The row is named when its clip is made.
                    if (value := self._rating(cell)) is not None:
                        counts[value] += 1
                        first_rows.setdefault(value, row)
        for value, doubt in doubtful(counts).items():
            place = self.roles.sheet.place(first_rows[value])
            self.notes.append(
                f"{name} is {value:g} in {counts[value]:,} cell(s), as on {place}, {doubt}"
            )
        return missing_codes(counts)
