"""The model that comes with ser."""

import json

import pytest
from typer.testing import CliRunner

import ser
from ser.audio import formats
from ser.bundle.locate import READY_FOLDER
from ser.cli import app
from ser.errors import SerError
from tests.projects import Project, only


def test_it_is_small_and_its_card_gives_its_scores_licence_and_limits():
    assert sum(file.stat().st_size for file in READY_FOLDER.iterdir()) < 5e6
    card = (READY_FOLDER / "README.md").read_text(encoding="utf-8")
    for fact in ("| emodb |", "| nemo |", "| ravdess |", "is under CC BY-NC-SA 4.0", "Acted"):
        assert fact in card


def test_it_labels_a_recording_with_no_project(real_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip = real_corpus("emodb") / "wav/03a01Wa.wav"
    done = CliRunner().invoke(app, ["predict", str(clip), "--format=json"], catch_exceptions=False)
    assert json.loads(done.stdout)[0]["label"] == ser.load().predict(clip).label == "anger"
    assert "Using the ready model" in done.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"corpus.name": "ravdess"}, "trained on RAVDESS"),
        ({"corpus.name": "custom", "corpus.pattern": "03-01-{label}-*-{speaker}.flac"}, "8 of"),
    ],
)
def test_no_run_on_its_own_data_starts_from_it(real_corpus, tmp_path, source, message):
    (folder := tmp_path / "clips").mkdir()
    for actor in ("Actor_01", "Actor_02"):
        for file in formats.find(real_corpus("ravdess") / actor)[2:6]:
            (folder / file.name).symlink_to(file)
    start = {"corpus.path": folder, "best.groups": ["whisper_inner"], "best.start_from": "Ready"}
    with pytest.raises(SerError, match=message):
        Project(tmp_path, only("best") | source | start).run_stages("fetch", "ingest", "start")
