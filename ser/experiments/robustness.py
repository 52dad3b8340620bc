"""Each fold's model, scored on its held-out clips under other recording conditions.

Each changed clip is labelled as `ser predict` would label it, and `no speech` is a miss.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import repeat, tee
from pathlib import Path

import numpy as np

from ser.audio.preprocessing import preprocess
from ser.audio.settings import AudioSettings
from ser.augment.conditions import CONDITIONS
from ser.compute.parallel import parallel_map, progress
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.files import write_text
from ser.core.state import State
from ser.core.tables import DataFolder, read_ids, read_record, rows_by_id, stream_sequences
from ser.core.text import markdown_table
from ser.crossval.checkpoints import load_checkpoints
from ser.crossval.folds import CrossValidation
from ser.errors import SerError, listed, suggestion
from ser.evaluation.marks import marks_of
from ser.evaluation.rounding import fraction, percent
from ser.evaluation.scoring import Scores
from ser.experiments.answers import predictions_table
from ser.extraction.extract import UNPREPARED, extract
from ser.features.registry import make_group
from ser.prediction.inference import by_recording
from ser.prediction.labelling import prediction_of
from ser.prediction.recording import Recording
from ser.prediction.results import Prediction, Vocabulary
from ser.prediction.segmenting import Utterance, utterances
from ser.systems import SYSTEMS


def robustness(data: Path, system: str, out: Path, only: Sequence[str] = ()) -> str:
    """Write the table to `out` as Markdown. `only` picks conditions by a part of their titles."""
    conditions = _chosen(only)
    ran = DataFolder(data).systems
    if system not in ran:
        advice = suggestion(system, ran) if ran else "Run `dvc repro` here first."
        raise SerError(f"{data / layout.PREDICTIONS} holds no predictions of {system}. {advice}")
    made = read_record(data / layout.predictions(system))
    groups = {
        r["group"]: make_group(r["group"], r["options"]).as_trained(r["made_with"])
        for r in made["features"]
    }
    ratings = made.get("ratings", [])
    folds, vocabulary = CrossValidation(data, bool(ratings)), Vocabulary(made["classes"], ratings)
    audio, clips = data / layout.AUDIO, folds.clips.set_index("id", drop=False)
    rows_by_id(read_ids(audio), clips.index, audio)
    fold_of = {clips.index[row]: fold for fold in folds.folds for row in fold.test}

    @cache
    def state_of(fold: str) -> State:
        return load_checkpoints(data, SYSTEMS[system].predicting_stages(), fold)

    settings = AudioSettings(**made["features"][0]["audio"])

    def features(cut: Iterator[Utterance]) -> Iterator[Arrays]:
        """Through the cache, so that a second run extracts nothing."""
        signals = tee((("", preprocess(u.signal, settings, u.kept)) for u in cut), len(groups))
        tables = map(extract, groups.values(), repeat(UNPREPARED), signals)
        for rows in zip(*tables, strict=True):
            yield {name: row for name, (_, row) in zip(groups, rows, strict=True)}

    def predictions(title: str, change: Callable[[np.ndarray], np.ndarray]) -> list[Prediction]:
        def segmented(clip: tuple[str, np.ndarray]) -> tuple[Recording, list[Utterance]]:
            return Recording(clip[0]), list(utterances(iter([change(clip[1])]), clip[0]))

        found, cut = [], parallel_map(segmented, stream_sequences(audio, fold_of))
        for clip in progress(by_recording(cut, features), title, len(fold_of)):
            fold = fold_of[clip.path]
            for values in clip.outputs:
                values |= SYSTEMS[system].predict(state_of(fold.name), values)
            found.append(prediction_of(clip, Vocabulary(fold.targets.classes, ratings), []))
        return found

    def score(title: str, change: Callable[[np.ndarray], np.ndarray]) -> Scores:
        found = predictions(title, change)
        table = predictions_table(clips.loc[[each.path for each in found]], found, vocabulary)
        return Scores(table, False, system, ratings)

    clean = score("As recorded", lambda clip: clip)
    rows = [_row("As recorded", "", clean, clean)]
    for name in conditions:
        seen = "yes" if CONDITIONS[name].in_training and made.get("degraded") else "no"
        rows.append(_row(name, seen, score(name, CONDITIONS[name]), clean))

    flags = read_record(data / layout.MANIFEST) | read_record(data / layout.FOLDS)
    # Each clip is labelled alone here, so nothing adapts.
    flags["transductive"] = made["transductive"] and not made.get("adapted")
    title = ", ".join([system, *marks_of(flags)])
    method = "Percent, on held-out clips. ECE and CCC are fractions."
    text = f"# Robustness: {title}\n\n{method}\n\n{markdown_table(rows)}\n"
    write_text(out, text)
    return text


def _row(condition: str, seen: str, scores: Scores, clean: Scores) -> dict[str, str]:
    row = {"Condition": condition, "Like training's copies": seen}
    if scores.classes and clean.classes:
        uar, error = scores.classes.pooled.uar, scores.classes.reliability.error
        loss = "" if scores is clean else percent(clean.classes.pooled.uar - uar)
        row |= {"UAR": percent(uar), "Loss": loss, "ECE": fraction(error)}
    for name in clean.ratings:
        own = scores.ratings.get(name)
        row[f"CCC of {name}"] = fraction(own.pooled.ccc) if own else ""
        row[f"{name} in its interval"] = percent(own.coverage) if own else ""
    return row | {"Unfamiliar": percent(scores.table["unfamiliar"].mean())}


def _chosen(only: Sequence[str]) -> list[str]:
    for part in only:
        if not any(part.lower() in name.lower() for name in CONDITIONS):
            raise SerError(f"No condition has {part!r} in its title:{listed([*CONDITIONS])}")
    return [name for name in CONDITIONS if any(p.lower() in name.lower() for p in only or [""])]
