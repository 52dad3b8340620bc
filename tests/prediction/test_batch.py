"""`ser predict --out`: its files, resuming after a crash, and training on corrected timelines."""

import json
import multiprocessing
import os
import shutil
import signal
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from ser.audio import RATE
from ser.cli import app
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError
from ser.prediction.batch.journal import Journal, open_journal
from ser.prediction.inference import Inference
from tests.projects import Project, only

AROUSAL = {"anger": 4.5, "sadness": 1.5}


def trained(folder, recordings, **corpus):
    corpus = {"name": "custom", "path": recordings, "ratings": ["arousal"], **corpus}
    changes = {f"corpus.{name}": value for name, value in corpus.items()}
    return Project(folder, only("best") | changes | {"best.copies": 0})


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("batch"), ["file,label,speaker,arousal"]
    for speaker in "abcd":
        for label, arousal in AROUSAL.items():
            for take in range(2):
                name = f"{speaker}{label}{take}.wav"
                write_wav(folder / "clips" / name, speak(label, speaker, take, seconds=1))
                rows.append(f"{name},{label},{speaker},{arousal + take / 4}")
    (folder / "clips/labels.csv").write_text("\n".join(rows))
    return trained(folder, folder / "clips").run().data / "model"


@pytest.fixture
def predict(bundle, tmp_path, monkeypatch):
    """Runs in a folder with four recordings. `predict.labelled` names those that the model got."""
    monkeypatch.chdir(tmp_path)
    for take, name in enumerate(["x/a", "x/b", "y/a", "y/c"]):
        write_wav(Path(f"in/{name}.wav"), speak(list(AROUSAL)[take % 2], "e", take, seconds=0.6))
    run = Inference.run

    def watched(self, given):
        predict.labelled = [Path(path).relative_to("in").as_posix() for path in given]
        return run(self, given)

    def predict(*words, model=bundle):
        predict.labelled = []
        words = ["predict", *words, "--model", str(model)]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    monkeypatch.setattr(Inference, "run", watched)
    return predict


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("[!.]*.*"))


def test_a_killed_batch_ends_as_an_unbroken_one(predict):
    keep, calls = Journal.keep, count(1)

    def keep_two(*arguments):
        return keep(*arguments) if next(calls) <= 2 else os.kill(os.getpid(), signal.SIGKILL)

    def doomed():
        Journal.keep = keep_two
        predict("in", "--out", "all.csv")

    (killed := multiprocessing.get_context("fork").Process(target=doomed, daemon=True)).start()
    killed.join(timeout=120)
    assert killed.exitcode == -signal.SIGKILL
    assert pd.read_csv("all.csv")["path"].tolist() == ["in/x/a.wav", "in/x/b.wav"]
    with Path("all.csv").open("a") as file:
        file.write('"in/y/a.wav","","","ang')
    assert "2 of 4" in predict("in", "--out", "all.csv").stderr
    assert predict.labelled == ["y/a.wav", "y/c.wav"]
    assert Path("all.csv").read_text() == predict("in", "--format", "csv").stdout


@pytest.mark.parametrize(("name", "output_format"), [("all.JSON", "json"), ("all.txt", "table")])
def test_an_interrupted_batch_goes_on_in_each_format(predict, monkeypatch, name, output_format):
    keep = Journal.keep

    def keep_then_stop(*arguments):
        keep(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "keep", keep_then_stop)
        assert predict("in", "--out", name).exit_code
    predict("in", "--out", name)
    assert len(predict.labelled) == 3
    assert Path(name).read_text() == predict("in", "--format", output_format).stdout


def test_only_the_same_audio_model_and_options_count_as_finished(predict, bundle):
    def labelled(*words, **model):
        predict("in", "--format=json", "--out=out", *words, **model)
        return predict.labelled

    assert (len(labelled()), labelled()) == (4, [])
    before = Path("in/x/b.wav").stat()
    shutil.copy("in/x/a.wav", "in/x/b.wav")
    os.utime("in/x/b.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert labelled() == ["x/b.wav"]
    first, second, *_ = json.loads(Path("out/predictions.json").read_text())
    assert first["label"] == second["label"]
    assert (len(labelled("--adapt")), labelled("--adapt")) == (4, [])
    Path("in/y/c.wav").unlink()
    assert len(labelled("--adapt")) == 3
    assert len(labelled("--adapt", model=Path(__file__).parents[1] / "format_1/best")) == 3


def test_a_bad_recording_is_tried_again(predict):
    Path("in/bad.wav").write_text("no audio")
    for tried in (5, 1):
        with pytest.raises(SerError, match="1 file"):
            predict("in", "--out", "all.csv")
        assert len(predict.labelled) == tried and len(pd.read_csv("all.csv")) == 4


def test_a_mistyped_name_leaves_the_last_results(predict):
    predict("in/x", "--out", "all.csv")
    with pytest.raises(SerError, match="was not written"):
        predict("in/z", "--out", "all.csv")
    assert len(pd.read_csv("all.csv")) == 2


def test_a_timeline_that_cannot_be_written_stops_no_other(predict):
    Path("in/x/a.wav").rename(f"in/x/{'a' * 250}.wav")
    with pytest.raises(SerError, match="1 file"):
        predict("in/x", "--format=textgrid", "--out=out")
    assert files_in("out") == ["b.TextGrid"]


def test_a_bad_recordings_name_cannot_steer_the_terminal(bundle):
    done = CliRunner().invoke(app, ["predict", "a\x1b[2J.wav", "--model", str(bundle)])
    assert "a\\x1b[2J.wav cannot be read" in done.stderr


def test_a_table_that_a_person_wrote_or_changed_is_left_alone(predict):
    predict("in/x", "--out", "all.csv")
    lines = Path("all.csv").read_text().splitlines(keepends=True)
    for name, text in (("all.csv", "".join(lines[:-1])), ("own.csv", "my notes")):
        Path(name).write_text(text)
        with pytest.raises(SerError, match="Move it away"):
            predict("in", "--out", name)
        assert Path(name).read_text() == text and not predict.labelled
    with open_journal(Path(".new.csv.ser")), pytest.raises(SerError, match="Another `ser predict`"):
        predict("in", "--out", "new.csv")
    assert list(Path().glob(".*")) == [Path(".all.csv.ser")]


def test_each_recording_gets_a_file_of_its_own(predict):
    shutil.copy("in/y/c.wav", "in/y/c.wave")
    predict("in/x", "in/y", "--format", "vtt", "--out", "out")
    assert files_in("out") == ["x/a.vtt", "x/b.vtt", "y/a.vtt", "y/c.wav.vtt", "y/c.wave.vtt"]
    predict("in/x/a.wav", "in/y/c.wav", "--format", "TextGrid", "--out", "flat")
    assert files_in("flat") == ["a.TextGrid", "c.TextGrid"]
    with pytest.raises(SerError, match="1 file"):
        predict("in/y/a.wav", "--format", "textgrid", "--out", "flat")
    predict("in/x/a.wav", "--out", "one.TextGrid")
    alone = predict("in/x/a.wav", "--format", "textgrid").stdout
    assert Path("flat/a.TextGrid").read_text() == Path("one.TextGrid").read_text() == alone


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--format=vtt"], "Give --out FOLDER"),
        (["--out=all.vtt"], "Give --out FOLDER"),
        (["--out=all.csv", "--format=json"], "does not fit"),
        (["--out=all.xlsx"], "writes no file such as"),
    ],
)
def test_an_output_that_cannot_hold_the_results_is_refused(predict, words, message):
    with pytest.raises(SerError, match=message):
        predict("in", *words)
    assert not list(Path().glob("*all*"))


def test_a_timeline_is_replaced_only_if_nobody_touched_it(predict):
    (transcript := Path("in/y/c.txt")).write_text("What was said.")
    with pytest.raises(SerError, match="1 file"):
        predict("in", "--format=audacity", "--out=in")
    (corrected := Path("in/x/a.txt")).write_text("0\t0.5\tcalm\n")
    result = predict("in/x", "in/y/a.wav", "--format=audacity", "--out=in", "--adapt")
    assert "a.txt was changed" in result.stderr and "adapted" in Path("in/x/b.txt").read_text()
    assert (corrected.read_text(), transcript.read_text()) == ("0\t0.5\tcalm\n", "What was said.")


@pytest.mark.parametrize(
    "words",
    [("--format=textgrid", "--out=in"), ("--format=audacity", "--out=in"), ("--out=in/t.csv",)],
)
def test_a_corrected_timeline_is_the_next_corpus(predict, tmp_path, words):
    shutil.rmtree("in")
    pause = np.zeros(int(2.5 * RATE))
    for speaker in ("ann", "cy"):
        angry, sad = (speak(label, speaker, 0, seconds=1.4) for label in AROUSAL)
        write_wav(Path(f"in/{speaker}/call.wav"), np.concatenate([angry, pause, sad]))
    predict("in", *words)
    for file in (Path("in", name) for name in files_in("in") if not name.endswith(".wav")):
        file.write_text(file.read_text().replace("sadness", "grief"))
    project = trained(tmp_path / "next", tmp_path / "in").run_stages("fetch", "ingest")
    clips = pd.read_parquet(project.data / "manifest.parquet").sort_values(["start"])
    assert clips["label"].tolist() == ["anger", "anger", "grief", "grief"]
    assert (clips["rating_arousal"] > 3).tolist() == [True, True, False, False]
    assert clips["start"].tolist() == pytest.approx([0, 0, 3.9, 3.9], abs=0.3)
