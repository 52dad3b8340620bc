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
from ser.evaluation.metrics import reliability, uar
from ser.evaluation.rounding import fraction, percent
from ser.extraction.extract import UNPREPARED, extract
from ser.features.registry import make_group
from ser.prediction.inference import Recording, by_recording
from ser.prediction.labelling import prediction_of
from ser.prediction.results import Vocabulary
from ser.prediction.segmenting import Utterance, utterances
from ser.systems import SYSTEMS

COLUMNS = ("Condition", "Like training's copies", "UAR", "Loss", "ECE", "Unfamiliar")


def robustness(data: Path, system: str, out: Path, only: Sequence[str] = ()) -> str:
    """Write the table to `out` as Markdown. `only` picks conditions by a part of their titles."""
    conditions = _chosen(only)
    ran = DataFolder(data).systems
    if system not in ran:
        advice = suggestion(system, ran) if ran else "Run `dvc repro` here first."
        raise SerError(f"{data / layout.PREDICTIONS} holds no predictions of {system}. {advice}")
    made = read_record(data / layout.predictions(system))
    groups = {r["group"]: make_group(r["group"], r["options"]) for r in made["features"]}
    folds = CrossValidation(data)
    audio, labels = data / layout.AUDIO, folds.clips.set_index("id")["label"]
    rows_by_id(read_ids(audio), labels.index, audio)
    fold_of = {labels.index[row]: fold for fold in folds.folds for row in fold.test}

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

    def score(title: str, change: Callable[[np.ndarray], np.ndarray]) -> tuple[float, list[str]]:
        """The UAR, and the cells that follow its loss."""

        def segmented(clip: tuple[str, np.ndarray]) -> tuple[Recording, list[Utterance]]:
            return Recording(clip[0]), list(utterances(iter([change(clip[1])]), clip[0]))

        clips = parallel_map(segmented, stream_sequences(audio, fold_of))
        predicted = {}
        for clip in progress(by_recording(clips, features), title, len(fold_of)):
            fold = fold_of[clip.path]
            for values in clip.outputs:
                values |= SYSTEMS[system].predict(state_of(fold.name), values)
            predicted[clip.path] = prediction_of(clip, Vocabulary(fold.targets.classes), [])
        true, found = labels[list(predicted)].to_numpy(), predicted.values()
        named = np.array([each.label for each in found])
        confidence = [max(each.probabilities.values(), default=0) for each in found]
        unfamiliar = np.mean([each.unfamiliar for each in found])
        error = reliability(true == named, confidence).error
        return uar(true, named), [fraction(error), percent(unfamiliar)]

    clean, more = score("As recorded", lambda clip: clip)
    cells = [["As recorded", "", percent(clean), "", *more]]
    for name in conditions:
        changed, more = score(name, CONDITIONS[name])
        seen = "yes" if CONDITIONS[name].in_training and made.get("degraded") else "no"
        cells.append([name, seen, percent(changed), percent(clean - changed), *more])
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in cells]

    flags = read_record(data / layout.MANIFEST) | read_record(data / layout.FOLDS)
    # Each clip is labelled alone here, so nothing adapts.
    flags["transductive"] = made["transductive"] and not made.get("adapted")
    title = ", ".join([system, *marks_of(flags)])
    method = "Percent, on held-out clips. ECE is a fraction."
    text = f"# Robustness: {title}\n\n{method}\n\n{markdown_table(rows)}\n"
    write_text(out, text)
    return text


def _chosen(only: Sequence[str]) -> list[str]:
    for part in only:
        if not any(part.lower() in name.lower() for name in CONDITIONS):
            raise SerError(f"No condition has {part!r} in its title:{listed([*CONDITIONS])}")
    return [name for name in CONDITIONS if any(p.lower() in name.lower() for p in only or [""])]
