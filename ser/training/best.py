"""`best` over the folds."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from ser.cache import Arrays
from ser.errors import SerError
from ser.models import adaptation, best, ridge
from ser.models.state import blocks, nested
from ser.tables import read_record
from ser.training.folds import CrossValidation, Fold
from ser.training.inputs import mapped_rows


def train_best(data: Path, adapt: bool) -> None:
    folds = CrossValidation(data)
    speakers = folds.clips["speaker"].to_numpy(str) if adapt else None
    if speakers is not None and "" in speakers:
        raise SerError("best.adapt needs to know who speaks each clip. Give speakers, or unset it.")
    folders = sorted((data / "copies").iterdir())
    tables = {f.name: sorted(f.iterdir(), key=lambda table: int(table.stem)) for f in folders}
    with ExitStack() as stack:
        copies = {
            name: np.split(stack.enter_context(mapped_rows(own))[0], len(own))
            for name, own in tables.items()
        }
        inputs = [table for own in tables.values() for table in own]
        results = folds.run("best", partial(_fit, copies, speakers), adapt, inputs)
    sharded = any(ridge.shard_count(len(c) * len(c[0]), c[0].shape[1]) > 1 for c in copies.values())
    record = {
        "features": [read_record(own[0]) for own in tables.values()],
        "transductive": adapt,
        "notes": ["At this size the ridge heads are solved in shards and averaged."] * sharded,
    }
    folds.write_predictions("best", results, record)


def _fit(
    copies: Mapping[str, Sequence[np.ndarray]], speakers: np.ndarray | None, fold: Fold
) -> Arrays:
    state = best.fit(copies, fold.train, fold.targets)
    clean = ({name: own[0][rows] for name, own in copies.items()} for rows in blocks(fold.test))
    scores = np.vstack([best.head_scores(state, groups) for groups in clean])
    held_out = best.calibrated(state, scores)
    if speakers is not None:
        for speaker in np.unique(speakers[fold.test]):
            own = speakers[fold.test] == speaker
            held_out[own] = adaptation.adapted(state, scores[own])
    return nested("state", state) | {"probabilities": held_out}
