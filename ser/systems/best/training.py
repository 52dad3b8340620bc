"""`best` over the folds."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from ser.classifiers import ridge
from ser.compute.work import Work
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.state import blocks, nested
from ser.core.tables import read_record
from ser.crossval.folds import CrossValidation, Fold
from ser.crossval.spools import Spool, spooled
from ser.systems.best import adaptation, model

SHARDED = "At this size the ridge heads are solved in shards and averaged."


def train_best(data: Path, adapt: bool) -> None:
    folds = CrossValidation(data)
    speakers = folds.clips["speaker"].to_numpy(str) if adapt else None
    tables = {
        folder.name: sorted(folder.glob("*.parquet"), key=lambda table: int(table.stem))
        for folder in sorted((data / layout.COPIES).glob("[!.]*/"))
    }
    with ExitStack() as stack:
        spools = {
            name: [stack.enter_context(spooled(table, folds.clips["id"])) for table in own]
            for name, own in tables.items()
        }
        inputs = [table for own in tables.values() for table in own]
        results = folds.run(
            "best", partial(_fit, spools, speakers), adapt, inputs, Work("some", ridge.MEMORY)
        )
        shards = max(
            ridge.shard_count(len(own) * len(folds.clips), own[0].rows().shape[1])
            for own in spools.values()
        )
    record = {
        "features": [read_record(own[0]) for own in tables.values()],
        "degraded": len(inputs) > len(tables),
        "transductive": adapt,
        "notes": [SHARDED] if shards > 1 else [],
        "adapted": adapt,
    }
    folds.write_predictions("best", results, record)


def _fit(spools: dict[str, list[Spool]], speakers: np.ndarray | None, fold: Fold) -> Arrays:
    copies = {name: [spool.rows() for spool in own] for name, own in spools.items()}
    state = model.fit(copies, fold.train, fold.targets)
    if not fold.by_speaker:  # Without speakers, adaptation has no speaker's offset to remove.
        state |= {"between": np.zeros_like(state["total"]), "within": state["total"]}
    clean = ({name: own[0][rows] for name, own in copies.items()} for rows in blocks(fold.held_out))
    scores = np.vstack([model.head_scores(state, groups) for groups in clean])
    held_out = model.calibrated(state, scores)
    if speakers is not None:
        # Dev and test adapt apart, so that a speaker's dev clips cannot move the test scores.
        for rows in np.split(np.arange(len(scores)), [len(fold.test)]):
            voices = speakers[fold.held_out[rows]]
            for speaker in np.unique(voices):
                own = rows[voices == speaker]
                held_out[own] = adaptation.adapted(state, scores[own])
    return nested("state", state) | {"probabilities": held_out}
