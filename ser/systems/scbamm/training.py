"""SCBAMM over the folds."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from ser.classifiers.calibration import softmax, temperature_from_refit
from ser.classifiers.familiarity import pooled
from ser.compute.work import Work
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.state import nested
from ser.core.tables import read_record, write_sequences
from ser.crossval.folds import CrossValidation, Fold
from ser.crossval.spools import Spool, spooled
from ser.crossval.unfamiliar import with_familiarity
from ser.nn.training import Trained
from ser.systems.scbamm import model
from ser.systems.scbamm.settings import ScbammSettings


def train_scbamm(data: Path, settings: ScbammSettings, dropout: float, seed: int) -> None:
    folds, table = CrossValidation(data), data / layout.FRAMES
    record = read_record(table)
    tables = [table, *sorted((data / layout.VOICES).glob("[0-9]*.parquet"))]
    with ExitStack() as stack:
        frames = [stack.enter_context(spooled(own, folds.clips["id"])) for own in tables]
        job = partial(_fit, frames, record["group"], record["frame_ms"], settings, dropout, seed)
        results = folds.run("scbamm", job, (settings, dropout, seed), tables, Work("all"))
    del record["columns"]
    calibrated = getattr(settings, settings.profile).calibrate
    notes = [] if calibrated else ["SCBAMM's probabilities are not calibrated in this profile."]
    folds.write_predictions("scbamm", results, {"features": [record], "notes": notes})
    attention = (
        (clip, result[f"attention.{number}"])
        for fold, result in folds.tested(results)
        for number, clip in enumerate(folds.clips["id"].iloc[fold.test])
    )
    made = {"system": "scbamm", "audio": record["audio"]}
    write_sequences(data / layout.ATTENTION_VIEW, attention, made)


def _fit(
    frames: list[Spool],
    group: str,
    frame_ms: int,
    settings: ScbammSettings,
    dropout: float,
    seed: int,
    fold: Fold,
) -> Arrays:
    copies, profile = [spool.clips() for spool in frames], getattr(settings, settings.profile)
    clips = copies[0]

    def fit(rows: np.ndarray) -> Trained:
        own = [[copy[row] for row in fold.train[rows]] for copy in copies]
        return model.fit(
            own, frame_ms, fold.targets[rows], settings.variant, profile, dropout, seed
        )

    def refit_scores(seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        return model.scores(fit(seen)[0], [clips[row] for row in fold.train[held]])[0]

    state, curve = fit(np.arange(len(fold.train)))
    state["temperature"] = (
        temperature_from_refit(fold.targets, refit_scores) if profile.calibrate else np.array(1.0)
    )
    scores, attention = model.scores(state, [clips[row] for row in fold.held_out])
    results = {"curve": curve, "probabilities": softmax(scores, state["temperature"])}
    results |= {f"attention.{number}": attention[number] for number in range(len(fold.test))}
    vectors = np.stack([pooled({group: clip})[group] for clip in clips])
    return with_familiarity(nested("state", state) | results, fold, {group: [vectors]})
