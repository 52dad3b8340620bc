"""The ready model on corpora that it never heard: single clips, adapted, and as a start.

After `make ready`, run `python -m benchmarks.unheard EMOTALE_FOLDER TESS_FOLDER`. EMO-DB, RAVDESS
and nEMO are each scored by that build's fold which left it out.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.ready_model import PROJECT
from ser.audio import decoding, formats
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.classifiers.familiarity import tempered
from ser.core import layout
from ser.core.state import State, part
from ser.core.text import markdown_table
from ser.corpora.settings import Source
from ser.crossval.checkpoints import load_checkpoints
from ser.crossval.folds import CrossValidation
from ser.evaluation.metrics import uar
from ser.evaluation.rounding import percent, points
from ser.extraction.extract import extract
from ser.features import whisper_attention, whisper_inner
from ser.ingestion.ingest import list_source
from ser.splits.targets import Targets
from ser.systems import SYSTEMS
from ser.systems.best import adaptation, fitting, model

NAMES = {
    "emotale": r"_(?P<speaker>\d{3})_(?P<label>[ABHNS])_",
    "tess": r"(?P<speaker>OA|YA)F?_.*_(?P<label>[a-z]+)\d*$",
}
LABELS = {"A": "anger", "B": "boredom", "H": "happiness", "N": "neutral", "S": "sadness"}
LABELS |= {"angry": "anger", "happy": "happiness", "sad": "sadness", "ps": "surprise"}
ATTENTION = whisper_attention.Group().kept()
SIZES = {2: 8, 5: 8, 10: 6, 20: 4, 100: 3}
"""Training clips a class, and how many draws of them."""


@dataclass(frozen=True)
class Test:
    """A corpus, and the model that never heard it."""

    clips: pd.DataFrame
    values: np.ndarray
    state: State
    classes: np.ndarray


def tests(folders: dict[str, Path]) -> Iterator[tuple[str, Test]]:
    folds = CrossValidation(PROJECT / layout.DATA)
    left_out = {folds.clips["corpus"][fold.test[0]]: fold for fold in folds.folds[:-1]}
    for name in ("emodb", "ravdess", "nemo", *folders):
        clips = named_clips(folders[name], NAMES[name]) if name in folders else _built_in(name)
        signals = (("", decoding.whole_clip(path, [])) for path in clips["path"])
        prepare = Preprocessed(AudioSettings(trim=True, normalize=True))
        values = np.stack([row for _, row in extract(whisper_inner.Group(), prepare, signals)])
        fold = left_out.get(name, folds.folds[-1])
        state = load_checkpoints(folds.data, ["best"], fold.name)
        yield name, Test(clips, values, state, np.array(fold.targets.classes))


def _built_in(name: str) -> pd.DataFrame:
    listing = list_source(Source(name))
    return listing.clips.assign(path=listing.clips["path"].map(listing.root.joinpath))


def named_clips(folder: Path, pattern: str) -> pd.DataFrame:
    found = ((path, re.search(pattern, path.stem)) for path in formats.find(folder))
    clips = pd.DataFrame([{"path": path, **name.groupdict()} for path, name in found if name])
    return clips.replace({"label": LABELS})


def transfer(test: Test) -> dict[str, float]:
    known = test.clips["label"].isin(test.classes).to_numpy()
    labels, values = test.clips["label"].to_numpy()[known], test.values[known][:, ATTENTION]
    outputs = [SYSTEMS["best"].predict(test.state, {"whisper_attention": row}) for row in values]
    chances, softening = (np.array([o[k] for o in outputs]) for k in ("probabilities", "softening"))
    shared, own = np.isin(test.classes, labels), part(test.state, "best")
    evidence = adaptation.evidence(own, {"whisper_attention": values})

    def named(rows: np.ndarray, possible: np.ndarray) -> np.ndarray:
        return test.classes[(rows * possible).argmax(axis=1)]

    def gain(rows: np.ndarray, possible: np.ndarray) -> float:
        adapted = adaptation.adapted(own, evidence[rows], possible)
        before, after = (named(p, possible) == labels[rows] for p in (chances[rows], adapted))
        return after.mean() - before.mean()

    random, skewed = np.random.default_rng(0), []
    for label in [*np.unique(labels)] * 2:
        major = random.permutation(np.flatnonzero(labels == label))[:120]
        others = random.permutation(np.flatnonzero(labels != label))[: len(major) // 4]
        skewed.append(np.r_[major, others])
    everything = np.ones_like(shared)
    adapted = tempered(adaptation.adapted(own, evidence, shared), softening)
    return {
        "UAR": uar(labels, named(chances, shared)),
        "UAR, adapted": uar(labels, named(adapted, shared)),
        "Accuracy among all classes": np.mean(named(chances, everything) == labels),
        "Mean confidence": chances.max(axis=1).mean(),
        "80% one class: gain from adapting": np.mean([gain(rows, shared) for rows in skewed]),
        "The same, among all classes": np.mean([gain(rows, everything) for rows in skewed]),
        "The same, the worst draw": min(gain(rows, everything) for rows in skewed),
    }


def few_clips(test: Test, size: int, draws: int) -> np.ndarray:
    """UAR alone and with the start, on a third of the speakers, from clean clips of the others."""
    weights = np.zeros((test.values.shape[1], len(test.classes)), np.float32)
    weights[ATTENTION] = test.state["best.head.whisper_attention.weight"]
    start = {"inner": dict(zip(test.classes, weights.T, strict=True))}
    clips, random, scores = test.clips, np.random.default_rng(0), []
    for _ in range(draws):
        speakers = random.permutation(np.unique(clips["speaker"]))
        held = clips["speaker"].isin(speakers[: -(-len(speakers) // 3)]).to_numpy()
        train = clips[~held].sample(frac=1, random_state=random).groupby("label").head(size)
        apart = train["speaker"] if train["speaker"].nunique() > 1 else train["path"]
        targets = Targets.of(train["label"].tolist(), apart.tolist())
        for given in (None, start):
            rows = train.index.to_numpy()
            state = fitting.fit({"inner": [test.values]}, rows, targets, start=given)
            chances = model.probabilities(state, {"inner": test.values[held]})
            scores.append(uar(clips["label"][held], np.take(targets.classes, chances.argmax(1))))
    return np.reshape(scores, (-1, 2)).mean(axis=0)


def main(emotale: str, tess: str) -> None:
    columns, counts = {}, {}
    for name, test in tests({"emotale": Path(emotale), "tess": Path(tess)}):
        columns[name], counts[name] = transfer(test), f"{len(test.clips):,}"
        for size, draws in SIZES.items():
            alone, started = few_clips(test, size, draws)
            columns[name] |= {f"{size} a class": alone, f"{size} a class: gain": started - alone}
    table = pd.DataFrame(columns).assign(mean=lambda figures: figures.mean(axis=1))
    rows = [{"": "Clips", **counts, "mean": ""}]
    for title, row in table.iterrows():
        is_change = "gain" in title or title.startswith("The same")
        rows.append({"": title, **row.map(points if is_change else percent)})
    print(markdown_table(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
