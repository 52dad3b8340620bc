"""What a fit leaves behind: named arrays, which safetensors stores and any host can read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

State = dict[str, np.ndarray]
Groups = dict[str, np.ndarray]
"""A (clips, values) matrix for each feature group."""
Copies = Mapping[str, Sequence[np.ndarray]]
"""For each group, a (clips, values) matrix of the clean clips and one for each degraded copy."""
Clip = dict[str, np.ndarray]
"""One clip's values in each feature group."""


@dataclass(frozen=True)
class Lazy:
    """A matrix that is never held whole. `compute` makes the rows of these numbers."""

    compute: Callable[[np.ndarray], np.ndarray]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.compute(np.arange(len(self))[rows])


Matrix = np.ndarray | Lazy


def nested(prefix: str, state: State) -> State:
    return {f"{prefix}.{name}": value for name, value in state.items()}


def part(state: State, prefix: str) -> State:
    start = f"{prefix}."
    return {k.removeprefix(start): v for k, v in state.items() if k.startswith(start)}


def as_groups(clip: Clip) -> Groups:
    return {name: values[None] for name, values in clip.items()}


def rows_of(groups: Groups, rows: np.ndarray) -> Groups:
    return {name: values[rows] for name, values in groups.items()}


def concatenate(groups: Groups) -> np.ndarray:
    return np.hstack([groups[name] for name in sorted(groups)])


def concatenated_rows(groups: Groups, rows: np.ndarray) -> Lazy:
    width = sum(values.shape[1] for values in groups.values())
    return Lazy(lambda some: concatenate(rows_of(groups, rows[some])), (len(rows), width))


def blocks(values: np.ndarray, size: int = 1024) -> list[np.ndarray]:
    return [values[start : start + size] for start in range(0, len(values) or 1, size)]


def clean_blocks(copies: Copies, rows: np.ndarray) -> Iterator[Groups]:
    """These rows of the clean clips, a block at a time."""
    return ({name: own[0][block] for name, own in copies.items()} for block in blocks(rows, 256))
