"""The manifest's clips that the rows of a folds table mean."""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd

from ser.errors import SerError
from ser.metadata import spans
from ser.metadata.channels import Channels
from ser.metadata.filenames import FileIndex
from ser.metadata.roles import Roles
from ser.metadata.sheets import Column
from ser.metadata.text import tidy
from ser.metadata.times import seconds


class ClipFinder:
    """An id means its clip. A file name means every clip cut from that file."""

    def __init__(self, manifest: pd.DataFrame) -> None:
        self.by_id: dict[str, list[int]] = defaultdict(list)
        self.by_file: dict[str, list[int]] = defaultdict(list)
        self.by_span: dict[tuple[str, float, float], list[int]] = defaultdict(list)
        for at, clip in enumerate(manifest.itertuples()):
            self.by_id[tidy(clip.id)].append(at)
            self.by_file[clip.path].append(at)
            self.by_span[clip.path, *np.nan_to_num([clip.start, clip.end])].append(at)
        self.corpora = manifest["corpus"].tolist()
        self.channels = manifest["channel"].fillna(0).tolist() if "channel" in manifest else []
        self.files = FileIndex(self.by_file)

    def find(self, roles: Roles, folds: Column) -> tuple[dict[int, list[int]], list[str]]:
        """The clips of each row that has any, and the names in the other rows."""
        names, files = self._naming_column(roles, folds)
        folds_of_file = defaultdict(set)
        for name, fold in zip(names.cells, folds.cells, strict=True):
            folds_of_file[tuple(files[name])].add(fold.lower())
        with suppress(SerError):  # Times that make no segments leave each row its whole file.
            roles.take_times()
        if self.channels:
            roles.take("channel")
        channels = Channels(roles.taken.get("channel") if self.channels else None)
        found, unused, unclear = {}, [], []
        for row, name in enumerate(names.cells):
            paths = files[name]
            clips = [at for path in paths[:2] for at in self.by_file[path]]
            by_segment = "start" in roles.taken and len(folds_of_file[tuple(paths)]) > 1
            if name in self.by_id and not (by_segment and len(paths) == 1):
                clips = self.by_id[name]
            elif len(paths) > 1 or len({self.corpora[at] for at in clips}) > 1:
                clips = []
                unclear.append(row)
            elif by_segment and paths:
                clips = self._segment(paths[0], roles, row)
            with suppress(SerError):  # A cell that names no channel means them all.
                if channel := channels.of(row):
                    clips = [at for at in clips if self.channels[at] == channel]
            if clips:
                found[row] = clips
            else:
                unused.append(name or roles.sheet.place(row))
        if unclear and len({at for clips in found.values() for at in clips}) < len(self.corpora):
            raise SerError(
                f"{roles.sheet.path}, {roles.sheet.place(unclear[0])}: {names.cells[unclear[0]]} "
                "fits several files. Write its whole path, or its id from the manifest."
            )
        return found, unused

    def _naming_column(self, roles: Roles, folds: Column) -> tuple[Column, dict[str, list[str]]]:
        """The column that names most clips, and the files that each of its cells may mean."""
        columns = [roles.taken["file"]] if "file" in roles.taken else roles.candidates("file")
        # Ids with times, a channel or a corpus say more than a path, so they win a tie.
        exact_ids = {name for name in self.by_id if set(name) & set("@:#")}
        columns.sort(key=lambda column: exact_ids.isdisjoint(column.cells))
        if not any(map(self._hits, columns)):
            columns += [c for c in roles.unknown() if c is not folds and self._hits(c) > 0.5]
        if not columns:
            sheet = roles.sheet
            raise SerError(f"{sheet.path}: no column names the clips. {sheet.list_columns()}")
        best = max(columns, key=lambda column: min(self._hits(column), 0.5))
        return best, self.files.resolve(best.cells)

    def _hits(self, column: Column) -> float:
        sample = column.sample()
        hits = sum(cell in self.by_id or bool(self.files.matches(cell)) for cell in sample)
        return hits / max(1, len(sample))

    def _segment(self, path: str, roles: Roles, row: int) -> list[int]:
        """The clip with a row's times, however the label table's reader took them."""
        for clock in (seconds, *spans.CLOCK_NOTES):
            with suppress(SerError):
                start, end = spans.span_of(roles, row, clock) or (0.0, 0.0)
                if clips := self.by_span.get((path, start, end)):
                    return clips
        return []
