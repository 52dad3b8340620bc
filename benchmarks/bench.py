"""The projects, clips and recordings that the timings share."""

import compileall
import itertools
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import Run, run
from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.core.code import ROOT
from ser.core.tables import read_table, stream_sequences
from ser.corpora.settings import Source
from ser.corpora.synthetic import write_wav
from ser.ingestion.locate import locate
from ser.project import creation

RAVDESS_ACTORS = 12
CORPORA = {"emodb": "EMO-DB", "ravdess": f"{RAVDESS_ACTORS} RAVDESS actors"}
TIMED_CLIPS = 300
LONG_CLIPS = 16


@dataclass(frozen=True)
class Bench:
    folder: Path
    cut_short: bool
    rows: tuple[str, ...] = ()
    """Those of the part `release` to measure. Empty for all."""

    avx2: bool = False
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def new(self, name: str) -> Path:
        return self.folder / f"{name}-{next(self.numbers)}"

    def run(self, *command: Any, within: Path | None = None) -> Run:
        """In a project, with that project's cache. Otherwise with an empty one."""
        return run(command, within or ROOT, Path(f"{within or self.new('empty')}.cache"))

    def part(self, *arguments: Any) -> Run:
        return self.run(sys.executable, "-m", "benchmarks.parts", *arguments)

    def project(self, source: Source, *changes: str) -> Path:
        creation.init(folder := self.new("project"), source, changes)
        return folder

    def checkout(self, revision: str | None = None) -> Path:
        """A copy of this checkout's tracked files, or of a revision's, that has run nothing."""
        folder = self.new("checkout")
        if revision:
            archive = folder.with_suffix(".zip")
            self.run("git", "archive", "--output", archive, revision)
            shutil.unpack_archive(archive, folder)
        else:
            for name in subprocess.check_output(
                ["git", "ls-files"], cwd=ROOT, text=True
            ).splitlines():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, folder / name)
        (folder / "dvc.lock").unlink()
        shutil.rmtree(folder / "metrics")
        compileall.compile_dir(folder / "ser", quiet=1)  # As an installation would.
        (folder.with_name(f"{folder.name}.cache") / "corpora").mkdir(parents=True)
        Path(f"{folder}.cache/corpora/emodb").symlink_to(self.source("emodb").path or "")
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
        self.commit(folder)
        return folder

    def commit(self, folder: Path) -> None:
        for setting in (["user.name", "Benchmark"], ["user.email", "ser@localhost"]):
            subprocess.run(["git", "config", *setting], cwd=folder, check=True)
        subprocess.run(["git", "add", "--all"], cwd=folder, check=True)
        subprocess.run(["git", "commit", "--quiet", "--message", "Run"], cwd=folder, check=True)

    @cache  # noqa: B019  (there is one bench)
    def source(self, corpus: Any) -> Source:
        root = locate(Source(corpus)).resolve()
        if corpus == "ravdess":
            actors = sorted(root.rglob("Actor_*"))[:RAVDESS_ACTORS]
            (root := self.new(corpus)).mkdir()
            for actor in actors:
                (root / actor.name).symlink_to(actor)
        return Source(corpus, str(root))

    @cache  # noqa: B019
    def data(self, corpus: str) -> Path:
        """A data folder with the corpus decoded and split, and its frames."""
        folder = self.project(self.source(corpus))
        self.run("dvc", "repro", "split", "extract_frames", within=folder)
        return folder / "data"

    def table(self, corpus: str) -> pd.DataFrame:
        """The clips and ser's folds, as nkululeko reads them."""
        data, root = self.data(corpus), self.source(corpus).path
        clips = read_table(data / "manifest.parquet")[0].merge(
            read_table(data / "folds.parquet")[0]
        )
        named = {"file": f"{root}/" + clips["path"], "speaker": "s" + clips["speaker"]}
        return clips.assign(emotion=clips["label"], **named)[["file", "emotion", "speaker", "fold"]]

    @cache  # noqa: B019
    def inputs(self) -> dict[str, Path]:
        """Files of trimmed clips: some of each corpus, and some long ones."""
        files = {title: self.some_clips(name) for name, title in CORPORA.items()}
        minutes = np.split(self._long(60 * LONG_CLIPS), LONG_CLIPS)
        return files | {"clips of a minute": self._saved(minutes)}

    def some_clips(self, corpus: str) -> Path:
        return self._saved(self._trimmed(corpus, TIMED_CLIPS))

    @cache  # noqa: B019
    def long_recording(self, seconds: int) -> Path:
        write_wav(path := self.new("long").with_suffix(".wav"), self._long(seconds))
        return path

    def _saved(self, clips: Iterable[np.ndarray]) -> Path:
        np.savez(file := self.new("clips").with_suffix(".npz"), *clips)
        return file

    def _trimmed(self, corpus: str, count: int | None = None) -> Iterator[np.ndarray]:
        clips = itertools.islice(stream_sequences(self.data(corpus) / "audio.parquet"), count)
        return (Preprocessed(AudioSettings(trim=True, normalize=True))(clip) for _, clip in clips)

    def _long(self, seconds: int) -> np.ndarray:
        """RAVDESS's sentences with half a second between them."""
        spaced = [np.pad(clip, (0, RATE // 2)) for clip in self._trimmed("ravdess")]
        return np.resize(np.concatenate(spaced), seconds * RATE)
