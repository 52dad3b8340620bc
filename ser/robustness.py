"""Each fold's model, scored on its held-out clips under other recording conditions."""

from functools import cache
from pathlib import Path

import numpy as np

from ser.audio.conditioning import Conditioned
from ser.augment.conditions import CONDITIONS, Changed
from ser.errors import SerError, suggestion
from ser.evaluation import marks_of
from ser.evaluation.rounding import percent
from ser.extraction import Preparation, extract
from ser.features.registry import make_group
from ser.files import write_text
from ser.markdown import markdown_table
from ser.metrics import uar
from ser.models import systems
from ser.models.state import State
from ser.parallel import progress
from ser.settings import AudioSettings
from ser.tables import read_ids, read_record, rows_by_id, stream_sequences
from ser.training.checkpoints import load_system
from ser.training.folds import CrossValidation


def robustness(data: Path, system: str, out: Path) -> str:
    """Write the table to `out` as Markdown."""
    ran = sorted(p.stem for p in (data / "predictions").glob("*.parquet") if p.stat().st_size)
    if system not in ran:
        advice = suggestion(system, ran) if ran else "Run `dvc repro` here first."
        raise SerError(f"{data / 'predictions'} holds no predictions of {system}. {advice}")
    made = read_record(data / "predictions" / f"{system}.parquet")
    groups = {r["group"]: make_group(r["group"], r["options"]) for r in made["features"]}
    folds = CrossValidation(data)
    audio, labels = data / "audio.parquet", folds.clips.set_index("id")["label"]
    rows_by_id(read_ids(audio), labels.index, audio)
    fold_of = {labels.index[row]: fold for fold in folds.folds for row in fold.test}

    @cache
    def state_of(fold: str) -> State:
        return load_system(data, system, fold)

    def score(prepare: Preparation, title: str) -> float:
        tables = [extract(g, prepare, stream_sequences(audio, fold_of)) for g in groups.values()]
        predicted = {}
        for values in progress(zip(*tables, strict=True), title, len(fold_of)):
            clip = {name: value for name, (_, value) in zip(groups, values, strict=True)}
            fold = fold_of[clip_id := values[0][0]]
            chances = systems.probabilities(system, state_of(fold.name), clip)
            predicted[clip_id] = fold.targets.classes[np.argmax(chances)]
        return uar(labels[list(predicted)], list(predicted.values()))

    settings = AudioSettings(**made["features"][0]["audio"])
    clean = score(Conditioned(settings), "As recorded")
    rows = [
        {
            "Condition": "As recorded",
            "Like training's copies": "",
            "UAR": percent(clean),
            "Loss": "",
        }
    ]
    for name, condition in CONDITIONS.items():
        changed = score(Changed(settings, name), name)
        seen = "yes" if condition.in_training and made.get("degraded") else "no"
        cells = [name, seen, percent(changed), percent(clean - changed)]
        rows.append(dict(zip(rows[0], cells, strict=True)))

    flags = read_record(data / "manifest.parquet") | read_record(data / "folds.parquet")
    flags["transductive"] = made["transductive"] and system != "best"  # Here it does not adapt.
    title = ", ".join([system, *marks_of(flags)])
    text = f"# Robustness: {title}\n\nPercent, on held-out clips.\n\n{markdown_table(rows)}\n"
    write_text(out, text)
    return text
