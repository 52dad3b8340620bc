"""Running a fit on each fold's training part, and once on all clips for the exported model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.compute.parallel import progress
from ser.compute.work import Work
from ser.core import layout
from ser.core.cache import FOLDS, Arrays, Cache
from ser.core.code import code_digest
from ser.core.files import atomic, file_digest, tensor_bytes
from ser.core.state import State, part
from ser.core.tables import DataFolder, read_record, write_table
from ser.crossval.checkpoints import ALL, load_checkpoints
from ser.crossval.resuming import mark_finished
from ser.metadata.manifest import classes_of, predicted_columns, ratings_of
from ser.splits.parts import DEV, TEST, in_part, read_clips
from ser.splits.targets import Targets

OVERCONFIDENT = (
    "A training part has no second known speaker to calibrate on, so the model is too sure of "
    "new voices."
)


@dataclass(frozen=True)
class Fold:
    """All that a fit may know of a fold. The labels of its held-out clips are not here."""

    name: str
    train: np.ndarray
    test: np.ndarray
    dev: np.ndarray
    """Empty unless the folds are a split with a dev part."""

    targets: Targets
    by_speaker: bool
    """False with one speaker, or none named: inner folds then only keep equal audio together."""

    corpora: np.ndarray | None = None
    """The number of each training clip's corpus, where the folds hold whole corpora out."""

    earlier: State = field(default_factory=dict)
    """What earlier stages fitted on this fold, nested by stage."""

    @property
    def held_out(self) -> np.ndarray:
        """The rows to predict: test's, then dev's."""
        return np.concatenate([self.test, self.dev])


class CrossValidation:
    """The folds of a `data` folder, and the place where a stage leaves what it fitted."""

    def __init__(self, data: Path, with_ratings: bool = False) -> None:
        """Without ratings, a fold trains on the clips that have a class, and predicts all."""
        self.data = data
        self.clips = read_clips(DataFolder(data))
        self.ratings = ratings_of(self.clips).iloc[:, : None if with_ratings else 0]
        self._by_corpus = read_record(data / layout.FOLDS)["scheme"] == "corpus"
        numbers = self.clips["fold"].to_numpy()
        held_out = {f"fold-{n}": numbers == n for n in np.unique(numbers[numbers >= 0])}
        held_out[ALL] = np.zeros(len(numbers), bool)
        self.folds = [self._fold(name, rows) for name, rows in held_out.items()]

    def run(
        self,
        stage: str,
        job: Callable[[Fold], Arrays],
        settings: Any,
        inputs: list[Path],
        work: Work,
        after: Sequence[str] = (),
    ) -> dict[str, Arrays]:
        """Run `job` on each fold, and save its `state.*` arrays and its `curve`.

        Returns each fold's other arrays. If the run is killed, the next one with the same code,
        `settings` and `inputs` keeps the folds that were finished.
        """
        files = [self.data / layout.MANIFEST, self.data / layout.FOLDS, *inputs]
        files += [self.data / layout.checkpoint(name, f.name) for name in after for f in self.folds]
        code = code_digest(__name__, *_modules_of(job))
        cache = Cache(FOLDS, [stage, code, repr(settings), [*map(file_digest, files)]])
        keyed = ((fold.name, self.with_earlier(fold, after)) for fold in self.folds)
        count = len(self.folds)
        results = cache.map(job, keyed, replace(work, fits=count))
        rest = {}
        with atomic(self.data / layout.CHECKPOINTS / stage) as folder:
            folder.mkdir()
            for result, fold in zip(progress(results, stage, count), self.folds, strict=True):
                (folder / f"{fold.name}.safetensors").write_bytes(
                    tensor_bytes(part(result, "state"))
                )
                rest[fold.name] = {k: v for k, v in result.items() if not k.startswith("state.")}
        if "curve" in rest[ALL]:
            self._write_curves(stage, rest)
        mark_finished(cache, self.data)
        return rest

    def with_earlier(self, fold: Fold, stages: Sequence[str]) -> Fold:
        return replace(fold, earlier=load_checkpoints(self.data, stages, fold.name))

    def write_predictions(
        self, system: str, results: dict[str, Arrays], record: dict[str, Any]
    ) -> None:
        """Join the `probabilities` and `ratings` of each fold's `held_out` clips with the truth."""
        classes = classes_of(self.clips)
        rated = np.zeros((len(self.clips), self.ratings.shape[1], 3))
        chances = np.zeros((len(self.clips), len(classes)))
        predicted = np.full(len(self.clips), "", object)
        for fold, result in self.tested(results):
            rows, probabilities = fold.held_out, result["probabilities"]
            if own := fold.targets.classes:
                chances[rows[:, None], [classes.index(name) for name in own]] = probabilities
                predicted[rows] = np.take(own, probabilities.argmax(1))
            if rated.size:
                rated[rows] = result["ratings"]
        table = self.clips.filter(["id", "speaker", "fold", "split", "label"])
        table = table.assign(predicted=predicted)
        table = table.join(pd.DataFrame(chances, columns=[f"p_{name}" for name in classes]))
        for place, name in enumerate(self.ratings):
            table[name], table[predicted_columns(name)] = self.ratings[name], rated[:, place]
        record = {"classes": self.folds[-1].targets.classes, "ratings": [*self.ratings], **record}
        if not all(fold.by_speaker for fold in self.folds):
            record["notes"] = [*record["notes"], OVERCONFIDENT]
        for split in (DEV, TEST):
            path = self.data / layout.predictions(system, split)
            write_table(path, table[in_part(table, split)], {"transductive": False, **record})

    def tested(self, results: dict[str, Arrays]) -> Iterator[tuple[Fold, Arrays]]:
        return ((fold, results[fold.name]) for fold in self.folds if len(fold.held_out))

    def _fold(self, name: str, held_out: np.ndarray) -> Fold:
        trains = ~held_out & ((self.clips["label"] != "") | self.ratings.notna().any(axis=1))
        train, ratings = self.clips[trains], self.ratings[trains].to_numpy(float)
        by_speaker = train["session"].nunique() > 1
        same_audio = "recording" if "recording" in train else "audio_hash"  # In format 1.
        apart = "session" if by_speaker else same_audio
        targets = Targets.of(train["label"].tolist(), train[apart].tolist(), ratings)
        test, dev = (np.flatnonzero(held_out & in_part(self.clips, s)) for s in (TEST, DEV))
        corpora = pd.factorize(train["corpus"])[0] if self._by_corpus else None
        return Fold(name, np.flatnonzero(trains), test, dev, targets, by_speaker, corpora)

    def _write_curves(self, stage: str, results: dict[str, Arrays]) -> None:
        rows = [
            (fold.name.removeprefix("fold-"), epoch, loss)
            for fold, result in self.tested(results)
            for epoch, loss in enumerate(result["curve"], start=1)
        ]
        with atomic(self.data / layout.curve(stage)) as scratch:
            table = pd.DataFrame(rows, columns=["fold", "epoch", "loss"])
            table.to_csv(scratch, index=False, lineterminator="\n")


def _modules_of(job: Any) -> list[str]:
    """Those of a function, and of the functions that it is given."""
    if isinstance(job, partial):
        return [name for inner in (job.func, *job.args) for name in _modules_of(inner)]
    return [job.__module__] if callable(job) else []
