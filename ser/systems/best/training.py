"""`best` over the folds."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from ser.classifiers import ridge
from ser.compute.work import Work
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.state import Copies, Groups, State, clean_blocks, nested
from ser.core.tables import read_record, stream_sequences
from ser.crossval.checkpoints import ALL
from ser.crossval.folds import CrossValidation, Fold
from ser.crossval.mapped import mapped
from ser.crossval.unfamiliar import with_familiarity
from ser.systems.best import adaptation, fitting, model

SHARDED = "At this size the ridge heads are solved in shards and averaged."


def train_best(data: Path, adapt: bool) -> None:
    folds, start = CrossValidation(data, with_ratings=True), _read_start(data / layout.START)
    tables = {
        folder.name: sorted(folder.glob("*.parquet"), key=lambda table: int(table.stem))
        for folder in sorted((data / layout.COPIES).glob("[!.]*/"))
    }
    records = {name: read_record(own[0]) for name, own in tables.items()}
    columns = {name: record.pop("source_columns", []) for name, record in records.items()}
    # A model for other corpora adapts to each corpus, and any other to each speaker.
    unit = "speaker" if folds.folds[0].corpora is None else "corpus"
    together = folds.clips[unit].to_numpy(str) if adapt else None
    with ExitStack() as stack:
        copies = {
            name: [stack.enter_context(mapped(table, folds.clips["id"])) for table in own]
            for name, own in tables.items()
        }
        inputs = [table for own in tables.values() for table in own]
        job, work = partial(_fit, copies, columns, start, together), Work("none", ridge.MEMORY)
        results = folds.run("best", job, adapt, [*inputs, data / layout.START], work)
        shards = max(
            ridge.shard_count(len(own) * len(folds.clips), own[0].shape[1])
            for own in copies.values()
        )
    notes = [SHARDED] if shards > 1 else []
    if start:
        notes += read_record(data / layout.START)["notes"]
        notes.append(f"The exported model gives the start a weight of {results[ALL]['trust']:.2f}.")
    record = {
        "features": list(records.values()),
        "degraded": len(inputs) > len(tables),
        "transductive": adapt,
        "notes": notes,
        "adapted": adapt,
        "started": bool(start),
    }
    folds.write_predictions("best", results, record)


def _read_start(table: Path) -> fitting.Start:
    start: dict[str, dict[str, np.ndarray]] = {}
    for row, weights in stream_sequences(table):
        group, _, name = row.partition("/")
        start.setdefault(group, {})[name] = weights
    return start


def _fit(
    copies: Copies,
    columns: dict[str, list[int]],
    start: fitting.Start,
    together: np.ndarray | None,
    fold: Fold,
) -> Arrays:
    """`together` names, for each clip, those that it is adapted with."""
    state = fitting.fit(copies, fold.train, fold.targets, fold.corpora, start)
    if "total" in state and not fold.by_speaker:  # Adaptation has no speaker's offset to remove.
        state |= {"between": np.zeros_like(state["total"]), "within": state["total"]}

    def of_clean(function: Callable[[State, Groups], np.ndarray], rows: np.ndarray) -> np.ndarray:
        return np.vstack([function(state, groups) for groups in clean_blocks(copies, rows)])

    scores = of_clean(model.head_scores, fold.held_out)
    held_out = model.calibrated(state, scores)
    if together is not None:
        # Dev and test adapt apart, so that a speaker's dev clips cannot move the test scores.
        for rows in np.split(np.arange(len(scores)), [len(fold.test)]):
            units = together[fold.held_out[rows]]
            for own in (rows[units == unit] for unit in np.unique(units)):
                evidence = of_clean(adaptation.evidence, fold.held_out[own])
                held_out[own] = adaptation.adapted(
                    state, evidence, np.ones(held_out.shape[1], bool)
                )
    trust = np.array(max(state[f"head.{name}.trust"] for name in copies))
    result = nested("state", state) | {"probabilities": held_out, "trust": trust}
    if fold.targets.ratings.size:
        result["ratings"] = of_clean(model.rated, fold.held_out)
    return with_familiarity(result, fold, copies, columns, model.misfit(state, scores))
