"""Giving a fold's model its sense of unfamiliar audio, and softening its held-out predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ser.classifiers import familiarity
from ser.core.cache import Arrays
from ser.core.state import Copies, State, clean_blocks, nested
from ser.crossval.folds import Fold

WIDE = 512
"""A narrower group takes some new speakers for another source, so it counts only if alone."""


def with_familiarity(
    result: Arrays,
    fold: Fold,
    copies: Copies,
    columns: Mapping[str, Sequence[int]] | None = None,
    misfit: np.ndarray | float = 1.0,
) -> Arrays:
    """`result` is that of a system's last stage, with its `state.*` and its `probabilities`."""
    targets = fold.targets
    if fold.corpora is not None and fold.corpora.any():  # It expects another corpus, then.
        targets = replace(targets, sessions=fold.corpora)
    state: State = {}
    wide = {name: own for name, own in copies.items() if own[0].shape[1] >= WIDE}
    for name, own in (wide or copies).items():
        used = (columns or {}).get(name, ())
        state |= nested(name, familiarity.fit(own, fold.train, targets, used))
    clean = clean_blocks(copies, fold.held_out)
    unfamiliar = np.concatenate([familiarity.unfamiliarity(state, groups) for groups in clean])
    softer = familiarity.tempered(
        result["probabilities"], familiarity.softening(unfamiliar, misfit)
    )
    return result | nested("state.familiarity", state) | {"probabilities": softer}
