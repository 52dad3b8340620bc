"""SCBAMM over the folds."""

from functools import partial
from pathlib import Path

import numpy as np

from ser.cache import Arrays
from ser.models import scbamm
from ser.models.calibration import softmax, temperature_from_twin
from ser.models.state import State, nested
from ser.settings import ScbammSettings
from ser.tables import read_record, write_sequences
from ser.training.folds import CrossValidation, Fold
from ser.training.gathering import table_of
from ser.training.inputs import Spool, spooled
from ser.training.workers import Work


def train_scbamm(data: Path, settings: ScbammSettings, dropout: float, seed: int) -> None:
    folds, table = CrossValidation(data), table_of(data, "frames")
    record = read_record(table)
    with spooled(table, folds.clips["id"]) as frames:
        job = partial(_fit, frames, record["frame_ms"], settings, dropout, seed)
        results = folds.run("scbamm", job, (settings, dropout, seed), [table], Work("all"))
    del record["columns"]
    calibrated = getattr(settings, settings.profile).calibrate
    notes = [] if calibrated else ["SCBAMM's probabilities are not calibrated in this profile."]
    folds.write_predictions("scbamm", results, {"features": [record], "notes": notes})
    attention = (
        (clip, weights)
        for fold, result in folds.tested(results)
        for clip, weights in zip(
            folds.clips["id"].iloc[fold.test],
            np.split(result["attention"], np.cumsum(result["steps"])[:-1]),
            strict=True,
        )
    )
    write_sequences(data / "views" / "attention.parquet", attention, {"audio": record["audio"]})


def _fit(
    frames: Spool,
    frame_ms: int,
    settings: ScbammSettings,
    dropout: float,
    seed: int,
    fold: Fold,
) -> Arrays:
    clips, profile = frames.clips(), getattr(settings, settings.profile)

    def fit(rows: np.ndarray) -> tuple[State, np.ndarray]:
        own, targets = [clips[row] for row in fold.train[rows]], fold.targets[rows]
        return scbamm.fit(own, frame_ms, targets, settings.variant, profile, dropout, seed)

    def twin_scores(seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        return scbamm.scores(fit(seen)[0], [clips[row] for row in fold.train[held]])[0]

    state, curve = fit(np.arange(len(fold.train)))
    state["temperature"] = (
        temperature_from_twin(fold.targets, twin_scores) if profile.calibrate else np.array(1.0)
    )
    scores, attention = scbamm.scores(state, [clips[row] for row in fold.held_out])
    attention = attention[: len(fold.test)]
    return nested("state", state) | {
        "curve": curve,
        "probabilities": softmax(scores, state["temperature"]),
        "attention": np.concatenate([np.zeros(0, np.float32), *attention]),
        "steps": np.array([len(weights) for weights in attention], int),
    }
