"""Cross-validation on the tables of `features.groups`, which stay on disk."""

import json
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ser.compute.work import Work
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.state import Groups
from ser.core.tables import Record, read_record
from ser.crossval.folds import CrossValidation, Fold
from ser.crossval.mapped import mapped
from ser.crossval.unfamiliar import with_familiarity

MOST_MEMORY = 15 * 10**8
"""Bytes for one fit, which reads a large training part in blocks."""


class GroupFolds(CrossValidation):
    def __init__(self, data: Path, with_ratings: bool = False) -> None:
        super().__init__(data, with_ratings)
        names = json.loads((data / layout.GATHERED).read_bytes())
        self._tables = {name: data / layout.features(name) for name in names}
        ids, files = self.clips["id"], ExitStack()
        weakref.finalize(self, files.close)
        self.groups = {
            name: files.enter_context(mapped(table, ids)) for name, table in self._tables.items()
        }

    def fit(
        self,
        stage: str,
        function: Callable[..., Arrays],
        settings: tuple[Any, ...],
        torch: Literal["all", "some", "none"],
        after: Sequence[str] = (),
        also_reads: Sequence[Path] = (),
    ) -> dict[str, Arrays]:
        """Call `function(groups, *settings, fold)` for each fold, as `run` says."""
        # A fit selects its rows, joins them and scales them.
        memory = 3 * sum(values.nbytes for values in self.groups.values())
        work = Work(torch, min(memory, MOST_MEMORY))
        inputs = [self.data / layout.GATHERED, *also_reads]
        job = partial(_fit, partial(function, self.groups, *settings), self.groups)
        return self.run(stage, job, settings, inputs, work, after)

    def records(self) -> list[Record]:
        return [read_record(table) for table in self._tables.values()]


def _fit(function: Callable[[Fold], Arrays], groups: Groups, fold: Fold) -> Arrays:
    result = function(fold)
    if "probabilities" not in result:
        return result
    return with_familiarity(result, fold, {name: [values] for name, values in groups.items()})
