"""ser deletes only what it wrote, and gives no voices to git."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from ser.cli import app
from ser.core.cache import Cache, cache_usage, clear_cache
from ser.core.tables import write_sequences, write_table
from ser.corpora.settings import Source
from ser.corpora.synthetic import speak, write_wav
from ser.crossval.resuming import forget_finished, mark_finished
from ser.crossval.spools import spooled
from ser.errors import SerError
from ser.project import creation

LIGHT = ["features.groups=[mfcc]", "best.groups=[mfcc]"]
HEX = "0123456789abcdef" * 2


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Made in a folder where the user's files lie beside the outputs."""
    folder = tmp_path_factory.mktemp("made")
    write(folder, "metrics/plots/mine.csv", "data/features/mine.csv", ".dvc/plots/confusion.json")
    write_wav(folder / "data/unlabelled/a.wav", speak("anger", 1, 1, 1.0))
    creation.init(folder, Source("synthetic"), [*LIGHT, "pretrain.unlabelled=data/unlabelled"])
    return folder


@pytest.fixture
def project(made, tmp_path):
    return shutil.copytree(made, tmp_path / "project")


@pytest.mark.parametrize(
    "name",
    [
        "data/model/weights.pt",
        "data/model/README.md",
        "data/copies/anger/a.wav",
        "data/features/mfcc.parquet",
        "data/checkpoints/best/epoch-1.pt",
        "data/installed/notes.txt",
        "metrics/summary.json",
        "metrics/plots/confusion.csv",
    ],
)
def test_no_project_is_made_over_the_users_files(tmp_path, name):
    write(tmp_path, name)
    before = contents(tmp_path)
    with pytest.raises(SerError, match=name):
        creation.init(tmp_path, Source("synthetic"), LIGHT)
    assert contents(tmp_path) == before


def test_files_beside_the_outputs_stay(made):
    for name in ("metrics/plots/mine.csv", "data/features/mine.csv", ".dvc/plots/confusion.json"):
        assert (made / name).read_text() == "mine"


def test_unlabelled_audio_may_lie_in_the_folder_of_that_name(project):
    subprocess.run([sys.executable, "-m", "dvc", "repro", "unlabelled"], cwd=project, check=True)
    assert (project / "data/unlabelled/a.wav").is_file()
    assert len(pd.read_parquet(project / "data/unlabelled_features/mfcc.parquet")) == 1


def test_a_run_stops_at_files_put_into_an_output_later(project):
    foreign = ["data/copies/mfcc/a.wav", "data/model/weights/mine.pt", "data/folds.parquet/a.csv"]
    foreign += ["data/model/README.md", "data/audio.parquet"]
    write(project, *foreign, "data/model/.DS_Store", "data/checkpoints/best/all.safetensors")
    pd.DataFrame({"mine": [1]}).to_parquet(project / "data/features/mfcc.parquet")
    write_table(project / "data/manifest.parquet", pd.DataFrame({"id": ["a"]}), {})
    before = contents(project / "data")
    command = [sys.executable, "-m", "dvc", "repro"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    named = {line.strip() for line in done.stderr.splitlines() if line.startswith("  data/")}
    assert done.returncode and named == {*foreign, "data/features/mfcc.parquet"}, done.stderr
    assert contents(project / "data") == before


def test_what_a_killed_fit_left_beside_its_tables_stops_no_run(project):
    with ExitStack() as unfinished:
        for name in ("copies/mfcc/0", "voices/1"):
            table = project / "data" / f"{name}.parquet"
            write_sequences(table, [("a", np.ones((2, 3), np.float32))], {})
            assert unfinished.enter_context(spooled(table, ["a"])).source.is_file()
        subprocess.run([sys.executable, "-m", "stages.installed"], cwd=project, check=True)


def test_git_takes_no_voices_whatever_dvc_has_recorded(project):
    tables = ["audio", "manifest", "listings/corpus", "features/frames", "copies/mfcc/0"]
    others = ["metrics/report.html", "data/model/README.md", "calls/a.MP3", "calls/b.pcm"]
    others.append("metrics/suspects.csv")
    write(project, *(f"data/{name}.parquet" for name in tables), *others, "metrics/summary.json")
    added = subprocess.check_output(["git", "add", "--dry-run", "."], cwd=project, text=True)
    assert set(added.replace("'", "").split()[1::2]) == {
        "metrics/summary.json",
        "metrics/plots/mine.csv",
        "data/features/mine.csv",
        ".dvc/plots/confusion.json",
    }


def test_clearing_the_cache_leaves_a_strangers_results(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    ours, folds = Cache("audio", "identity"), Cache("folds", "identity")
    write(tmp_path / "results", "thesis.csv", "audio/a.wav", f"runs/{HEX}/result")
    write(tmp_path / "results", f"runs/{HEX}/.finished", f"audio/{HEX}/{HEX * 2}")
    (tmp_path / "results/empty" / HEX).mkdir(parents=True)
    write(ours.folder, "notes.txt")
    write(folds.folder, "notes.txt")
    before = contents(tmp_path)

    folds.put("all", {"values": np.zeros(3)})
    mark_finished(folds, tmp_path)
    forget_finished(tmp_path)
    assert contents(tmp_path) == before

    for cache in (ours, Cache("mfcc", "identity")):
        cache.put("key", {"values": np.zeros(3)})
    write(ours.folder, f".partial-{HEX}")
    assert {kind: count for kind, (count, _) in cache_usage().items()} == {"audio": 1, "mfcc": 1}
    assert CliRunner().invoke(app, ["cache", "--clear"]).exit_code == 0
    assert contents(tmp_path) == before


@given(st.dictionaries(st.text(min_size=1), st.integers(0, 50), min_size=1), st.binary())
def test_any_result_is_cleared_and_no_other_file(tmp_path_factory, sizes, foreign):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SER_CACHE", str(tmp_path_factory.mktemp("cache")))
        cache = Cache("kind", sizes)
        cache.put("ours", {name: np.ones(size) for name, size in sizes.items()})
        (cache.folder / "theirs").write_bytes(foreign)
        clear_cache()
        assert [file.name for file in cache.folder.iterdir()] == ["theirs"]
