"""A user's table of each clip's fold, or of its part in a train/dev/test split."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.errors import SerError, listed
from ser.metadata.roles import TIME_ROLES, Roles, vocabulary
from ser.metadata.sheets import Column, Sheet, read_sheet
from ser.metadata.split_names import parts_named
from ser.metadata.text import is_missing, lowered, some
from ser.splits.clip_finder import ClipFinder

TRAINING_ONLY = -1
HELD_OUT = 1
REQUIRED = {"file", "fold"}
NUMBER = re.compile(r"[-+]?\d{1,9}(\.\d+)?(e\+?0?\d)?")


def read_folds(
    path: Path, manifest: pd.DataFrame, columns: Mapping[str, Any]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each clip's `fold`, its `split` if the table gives one, and notes on the table.

    `columns` is `corpus.columns`, since the label table may be the folds table too.
    """
    chosen = {role: columns.get(role) for role in ("file", *TIME_ROLES, "channel", "ignore")}
    role_of = vocabulary(chosen)
    # A split column does as well as a fold column in finding the header row.
    sheet = read_sheet(path, lambda h: "fold" if role_of(h) == "split" else role_of(h), REQUIRED)
    roles = Roles(sheet, chosen)
    column, notes = _fold_column(roles)
    if sheet.fault:
        raise SerError(sheet.fault)
    clips_of_row, unused = ClipFinder(manifest).find(roles, column)
    if unused:
        notes.append(f"{len(unused)} row(s) of {path.name} name no clip: {some(unused)}.")

    def for_each_clip(values: Mapping[int, Any]) -> np.ndarray:
        given: list[set[Any]] = [set() for _ in range(len(manifest))]
        for row, value in values.items():
            for clip in clips_of_row[row]:
                given[clip].add(value)
        faults = [
            f"{clip} is in folds {sorted(folds)}" if folds else f"{clip} has no row"
            for clip, folds in zip(manifest["id"], given, strict=True)
            if len(folds) != 1
        ]
        if faults:
            raise SerError(
                f"{path} must give each clip one fold (-1 for training only), or one of train, dev "
                f"and test:{listed(sorted(faults))}"
            )
        return np.array([folds.pop() for folds in given])

    if _lists_every_fold(roles, clips_of_row):
        # The first note, that the split is used in place of the folds, does not hold then.
        return {"fold": for_each_clip(_test_folds(roles, clips_of_row, len(manifest)))}, notes[1:]
    texts = {lowered(column.cells[row]) for row in clips_of_row}
    if not _is_split(texts):
        numbers = _numbers(sheet, column, clips_of_row)
        if column is roles.taken.get("split") and len(set(numbers.values()) - {TRAINING_ONLY}) > 1:
            notes.append(_doubt_about_split(texts, sheet, column))
        return {"fold": for_each_clip(numbers)}, notes
    split = for_each_clip(_parts(sheet, column, clips_of_row))
    if "train" not in split:
        raise SerError(f"{path} puts no clip in train. Mark the clips to train on as train.")
    if "test" not in split:
        split = np.where(split == "dev", "test", split)
        notes.append(f"{path.name} has no test part, so its dev part is scored as the test part.")
    for part in ("dev", "test"):
        if len(names := sorted(text for text in texts if parts_named(text) == {part})) > 1:
            notes.append(f"{some(names)} in {path.name} are scored together.")
    return {"fold": np.where(split == "train", TRAINING_ONLY, HELD_OUT), "split": split}, notes


def _fold_column(roles: Roles) -> tuple[Column, list[str]]:
    """Beside folds, a split wins: folds would train on its test part."""
    sheet = roles.sheet
    roles.take("fold", "split")
    fold, split = roles.taken.get("fold"), roles.taken.get("split")
    if fold and split and _is_split(set(split.cells)):
        return split, [
            f"{sheet.path.name} has the columns {split.header} and {fold.header}. The split is "
            f"used. For the folds, add {split.header} to corpus.columns.ignore."
        ]
    if column := fold or split:
        return column, []
    others = {column: set(column.sample()) for column in roles.unknown()}
    splits = [c for c, names in others.items() if _is_split(names) and all(map(parts_named, names))]
    if len(splits) != 1:
        raise SerError(
            f"{sheet.path} needs a header row with the columns id and fold, or id and split. "
            f"{sheet.list_columns()} Rename them, or add a header."
        )
    return splits[0], [f"The split comes from the column {splits[0].header} of {sheet.path.name}."]


def _doubt_about_split(texts: set[str], sheet: Sheet, column: Column) -> str:
    """A note on folds under a split's header. Two or three words are a split in unknown terms."""
    held = f"{column.header} holds {some(sorted(texts))}"
    fix = "For a split, write train, dev or test in each row."
    if len(texts) <= 3 and all(text.isalpha() and len(text) > 1 for text in texts):
        raise SerError(
            f"{sheet.path}: {held}, which would train each other's models. {fix} For "
            "cross-validation, head the column fold."
        )
    return f"In {sheet.path.name}, {held}. These are folds, which train each other's models. {fix}"


def _lists_every_fold(roles: Roles, clips_of_row: dict[int, list[int]]) -> bool:
    """Whether the table has a train/test split for each of several folds."""
    if not roles.taken.keys() >= {"fold", "split"} or not _is_split(set(roles.cells("split"))):
        return False
    folds, splits, seen = roles.cells("fold"), roles.cells("split"), defaultdict(set)
    for row, clips in clips_of_row.items():
        seen[clips[0]].add(folds[row])
    return all(len(given) > 1 for given in seen.values()) and all(
        parts_named(splits[row]) for row in clips_of_row
    )


def _test_folds(roles: Roles, clips_of_row: dict[int, list[int]], clips: int) -> dict[int, int]:
    """The fold of each row that marks its clips as test."""
    sheet = roles.sheet
    parts = _parts(sheet, roles.taken["split"], clips_of_row)
    numbers = _numbers(sheet, roles.taken["fold"], [row for row in parts if parts[row] == "test"])
    if "dev" in parts.values() or len({at for row in numbers for at in clips_of_row[row]}) < clips:
        raise SerError(
            f"{sheet.path} has a split for each fold, but not folds in which the others train and "
            "each clip is tested once. Keep the rows of one fold."
        )
    return numbers


def _is_split(texts: set[str]) -> bool:
    return any(parts_named(text) - {"train"} for text in texts)


def _parts(sheet: Sheet, column: Column, rows: Iterable[int]) -> dict[int, str]:
    """Each row's part: train, dev or test."""
    texts = {row: lowered(column.cells[row]) for row in rows}
    named = {t: {"train"} if _whole(t) == TRAINING_ONLY else parts_named(t) for t in texts.values()}
    present = set().union(*named.values())
    for row, text in texts.items():
        if len(named[text]) != 1 or (named[text] == {"eval"} and present >= {"dev", "test"}):
            shown = "empty" if is_missing(text) else repr(column.cells[row])
            raise SerError(
                f"{sheet.path}, {sheet.place(row)}: {column.header} is {shown}, which has no place "
                f"in a split. The column holds: {some(sorted(set(named) - {''}))}. Write train, "
                "dev or test in each row, or else give all folds as whole numbers."
            )
    meant = {"eval": "dev" if "test" in present else "test"}
    return {row: meant.get(part, part) for row, text in texts.items() for part in named[text]}


def _numbers(sheet: Sheet, column: Column, rows: Iterable[int]) -> dict[int, int]:
    """Whole numbers stay as they are, and names are numbered from 1."""
    texts = {row: lowered(column.cells[row]) for row in rows}
    distinct = set(texts.values())
    numbers = {text: number for text in distinct if (number := _whole(text)) is not None}
    numbers |= {text: TRAINING_ONLY for text in distinct if parts_named(text) == {"train"}}
    numbered = any(number != TRAINING_ONLY for number in numbers.values())
    for row, text in texts.items():
        is_name = not numbered and any(map(str.isalpha, text)) and not is_missing(text)
        if not (numbers[text] >= TRAINING_ONLY if text in numbers else is_name):
            raise SerError(
                f"{sheet.path}, {sheet.place(row)}: the fold is {column.cells[row]!r}. Give all "
                "folds as whole numbers or all as names, with -1 for training only."
            )
    names = sorted(distinct - numbers.keys(), key=_natural_order)
    numbers |= {name: number for number, name in enumerate(names, start=1)}
    return {row: numbers[text] for row, text in texts.items()}


def _whole(text: str) -> int | None:
    """Spreadsheets and NumPy write 1 as 1.0, 1,0 or 1.0e+00."""
    text = text.replace(",", ".")
    return int(float(text)) if NUMBER.fullmatch(text) and float(text).is_integer() else None


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name
