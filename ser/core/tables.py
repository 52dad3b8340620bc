"""The Parquet tables that stages hand on, each with a record of how it was made."""

import json
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ser.core import layout
from ser.core.files import atomic
from ser.errors import SerError, listed

FORMAT = 1
ROW_GROUP_VALUES = 2**23
MOST_IDS_NAMED = 5
REMAKE = "It is left from another run, or was edited. Run `dvc repro` to make it again."

Record = dict[str, Any]
Rows = Iterable[tuple[str, np.ndarray]]


class DataFolder:
    """A run's tables, by their names in `layout`."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, table: str) -> tuple[pd.DataFrame, Record]:
        return read_table(self._path / table)

    def title(self, table: str) -> str:
        """What messages call the table."""
        return str(self._path / table)

    @cached_property
    def systems(self) -> list[str]:
        """Those that ran. A switched-off one left a table with no rows or, in 0.1.0, no bytes."""
        sizes = self._sizes(layout.PREDICTIONS)
        names = sorted(
            path.stem for path in sizes if path.suffix == ".parquet" and sizes[path] != 0
        )
        return [name for name in names if len(self.read(layout.predictions(name))[0])]

    def _sizes(self, folder: str) -> dict[PurePath, int | None]:
        return {path: path.stat().st_size for path in (self._path / folder).glob("[!.]*")}


def rows_by_id(found: Iterable[str], wanted: Iterable[str], table: Path | str) -> np.ndarray:
    """The row of each wanted clip among a table's ids, which must be those clips, once each."""
    ids, expected = pd.Index(found, dtype=str), pd.Index(wanted, dtype=str)
    if ids.is_unique and len(ids) == len(expected):
        rows = ids.get_indexer(expected)
        if (rows >= 0).all():
            return rows
    faults = {
        "missing": expected.difference(ids),
        "extra": ids.difference(expected),
        "repeated": ids[ids.duplicated()].unique(),
    }
    lines = [
        f"{len(named):,} {fault}: {', '.join(map(str, named[:MOST_IDS_NAMED]))}"
        + (", ..." if len(named) > MOST_IDS_NAMED else "")
        for fault, named in faults.items()
        if len(named)
    ]
    raise SerError(f"The ids in {table} do not match the run's clips. {REMAKE}{listed(lines)}")


def write_table(path: Path, table: pd.DataFrame, record: Record) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    with atomic(path) as scratch:
        pq.write_table(arrow.replace_schema_metadata(_metadata(record)), scratch)


def read_table(path: Path) -> tuple[pd.DataFrame, Record]:
    file, record = _open(path)
    return file.read().to_pandas(), record


def read_record(path: Path) -> Record:
    return _open(path)[1]


def read_ids(path: Path) -> list[str]:
    return _open(path)[0].read(["id"])["id"].to_pylist()


def write_vectors(path: Path, rows: Rows, columns: Sequence[str], record: Record) -> None:
    """Write one vector a clip, with a named column for each value."""
    fields = [("id", pa.string()), *(pa.field(c, pa.float32(), False) for c in columns)]

    def arrays(vectors: list[np.ndarray]) -> list[Any]:
        return list(np.stack(vectors, axis=1, dtype=np.float32))

    _write_rows(path, rows, pa.schema(fields, _metadata(record)), arrays)


def read_vectors(path: Path, ids: Iterable[str] | None = None) -> tuple[list[str], np.ndarray]:
    """The ids and a row for each: those of `ids` in that order, or else in the table's."""
    file, stored = _open(path)[0], read_ids(path)
    wanted = stored if ids is None else list(ids)
    places, done = np.argsort(rows_by_id(stored, wanted, path)), 0
    matrix = np.empty((len(stored), file.metadata.num_columns - 1), np.float32)
    for group in range(file.num_row_groups):
        table = file.read_row_group(group).combine_chunks().to_batches()[0]
        matrix[places[done : done + len(table)]] = table.drop_columns("id").to_tensor().to_numpy()
        done += len(table)
    return wanted, matrix


def write_sequences(path: Path, rows: Rows, record: Record) -> None:
    """Write a signal a clip or, if the record names `columns`, a (frames, columns) matrix."""
    # Without nulls to track, lists are written twice as fast and read five times as fast.
    kind = pa.list_(pa.field("element", pa.float32(), nullable=False))
    fields = [("id", pa.string()), pa.field("values", kind, nullable=False)]

    def arrays(sequences: list[np.ndarray]) -> list[Any]:
        offsets = np.cumsum([0, *(sequence.size for sequence in sequences)], dtype=np.int32)
        values = np.concatenate(sequences, axis=None, dtype=np.float32)
        return [pa.ListArray.from_arrays(offsets, values, kind)]

    _write_rows(path, rows, pa.schema(fields, _metadata(record)), arrays)


def stream_sequences(
    path: Path, only: Container[str] | None = None
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each clip's id and values, or `only` those of some, holding one row group in memory."""
    file, record = _open(path)
    shape = (-1, len(record["columns"])) if "columns" in record else (-1,)
    for group in range(file.num_row_groups):
        ids = file.read_row_group(group, ["id"])["id"].to_pylist()
        if rows := [row for row, clip in enumerate(ids) if only is None or clip in only]:
            values = file.read_row_group(group, ["values"])["values"]
            for row in rows:
                yield ids[row], values[row].values.to_numpy().reshape(shape).copy()


def stream_rows(path: Path, only: Container[str] | None = None) -> Iterator[tuple[str, np.ndarray]]:
    """As `stream_sequences`, for a table of either sequences or vectors."""
    file = _open(path)[0]
    if "values" in file.schema_arrow.names:
        yield from stream_sequences(path, only)
        return
    for group in range(file.num_row_groups):
        ids = file.read_row_group(group, ["id"])["id"].to_pylist()
        if rows := [row for row, clip in enumerate(ids) if only is None or clip in only]:
            table = file.read_row_group(group).combine_chunks().to_batches()[0]
            matrix = table.drop_columns("id").to_tensor().to_numpy()
            yield from ((ids[row], matrix[row]) for row in rows)


def count_rows(path: Path) -> int:
    return int(_open(path)[0].metadata.num_rows)


def _write_rows(path: Path, rows: Rows, schema: pa.Schema, arrays: Any) -> None:
    # Floats gain little from dictionaries or compression, and wide tables pay for them.
    options = {"use_dictionary": False, "compression": "none", "write_statistics": False}
    with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, **options) as writer:
        for ids, values in _row_groups(rows):
            writer.write_table(pa.Table.from_arrays([ids, *arrays(values)], schema=schema))


def _row_groups(rows: Rows) -> Iterator[tuple[list[str], list[np.ndarray]]]:
    ids, values, size = [], [], 0
    for clip, value in rows:
        ids.append(clip)
        values.append(value)
        size += value.size
        if size >= ROW_GROUP_VALUES:
            yield ids, values
            ids, values, size = [], [], 0
    if ids:
        yield ids, values


def _metadata(record: Record) -> dict[str, str]:
    return {"ser": json.dumps({**record, "format": FORMAT}, sort_keys=True)}


def _open(path: Path) -> tuple[pq.ParquetFile, Record]:
    try:
        file = pq.ParquetFile(path)
        record = json.loads((file.schema_arrow.metadata or {})[b"ser"])
    except (OSError, KeyError, ValueError) as error:
        raise SerError(
            f"{path} is missing or damaged. Restore it with `dvc checkout` or `dvc repro`."
        ) from error
    if record.pop("format") > FORMAT:
        raise SerError(f"{path} was written by a newer ser. Upgrade ser to read it.")
    return file, record
