"""Each fold's model, scored on its held-out clips under other recording conditions.

Each changed clip is labelled as `ser predict` would label it, and `no speech` is a miss.
"""

from collections.abc import Callable
from functools import cache
from itertools import chain, tee
from pathlib import Path

import numpy as np

from ser.audio.preprocessing import preprocess
from ser.audio.settings import AudioSettings
from ser.augment.conditions import CONDITIONS
from ser.compute.parallel import parallel_map, progress
from ser.core import layout
from ser.core.files import write_text
from ser.core.state import State
from ser.core.tables import DataFolder, read_ids, read_record, rows_by_id, stream_sequences
from ser.core.text import markdown_table
from ser.crossval.checkpoints import load_checkpoints
from ser.crossval.folds import CrossValidation
from ser.errors import SerError, suggestion
from ser.evaluation.marks import marks_of
from ser.evaluation.metrics import uar
from ser.evaluation.rounding import percent
from ser.extraction.extract import Unprepared, extract
from ser.features.registry import make_group
from ser.prediction.hearing import Heard
from ser.prediction.labelling import prediction_of
from ser.prediction.pieces import pieces
from ser.prediction.segmenting import Span
from ser.systems import SYSTEMS


def robustness(data: Path, system: str, out: Path) -> str:
    """Write the table to `out` as Markdown."""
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

    def score(title: str, change: Callable[[np.ndarray], np.ndarray]) -> float:
        def pieces_of(clip: tuple[str, np.ndarray]) -> list[tuple[str, Span, np.ndarray]]:
            cut = pieces(iter([change(clip[1])]), clip[0])
            return [(clip[0], p.span, preprocess(p.signal, settings, p.kept)) for p in cut]

        clips = parallel_map(pieces_of, stream_sequences(audio, fold_of))
        own, *copies = tee(
            chain.from_iterable(progress(clips, title, len(fold_of))), len(groups) + 1
        )
        tables = [
            extract(group, Unprepared(), ((clip, samples) for clip, _, samples in copy))
            for group, copy in zip(groups.values(), copies, strict=True)
        ]
        heard = {clip: Heard(clip) for clip in fold_of}
        for (clip, span, _), *rows in zip(own, *tables, strict=True):
            values = {name: row for name, (_, row) in zip(groups, rows, strict=True)}
            heard[clip].spans.append(span)
            heard[clip].rows.append(
                SYSTEMS[system].probabilities(state_of(fold_of[clip].name), values)
            )
        predicted = [
            prediction_of(heard[c], f.targets.classes, []).label for c, f in fold_of.items()
        ]
        return uar(labels[list(fold_of)], np.array(predicted))

    clean = score("As recorded", lambda clip: clip)
    rows = [
        {
            "Condition": "As recorded",
            "Like training's copies": "",
            "UAR": percent(clean),
            "Loss": "",
        }
    ]
    for name, change in CONDITIONS.items():
        changed = score(name, change)
        seen = "yes" if change.in_training and made.get("degraded") else "no"
        cells = [name, seen, percent(changed), percent(clean - changed)]
        rows.append(dict(zip(rows[0], cells, strict=True)))

    flags = read_record(data / layout.MANIFEST) | read_record(data / layout.FOLDS)
    flags["transductive"] = made["transductive"] and system != "best"  # Here it does not adapt.
    title = ", ".join([system, *marks_of(flags)])
    text = f"# Robustness: {title}\n\nPercent, on held-out clips.\n\n{markdown_table(rows)}\n"
    write_text(out, text)
    return text
