"""`--classes`, `ser score`, `ser embed`, and which model they use when given none."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soxr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from typer.testing import CliRunner

import ser
from ser.audio import RATE
from ser.bundle.locate import READY_FOLDER, default_bundle
from ser.cli import app
from ser.core.code import ROOT
from ser.corpora.synthetic import STYLES, generate, speak, write_wav
from ser.errors import SerError
from tests import recordings
from tests.projects import Project, only

SPOKEN = {"Angry": "anger", "sad": "sadness", "neutral": "neutral"}
PATTERN = ("--pattern", "{label}/{speaker}_*")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    generate(folder / "clips", speakers=4, takes=3)
    corpus = {"corpus.name": "custom", "corpus.pattern": "{speaker}_{label}_*", "best.copies": 0}
    return Project(folder, only("best") | corpus | {"corpus.path": folder / "clips"}).run()


@pytest.fixture(scope="module")
def model(project):
    return ser.load(project.data / "model")


@pytest.fixture
def run(project):
    def run(*words):
        words = [*map(str, words), "--model", str(project.data / "model")]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return run


@pytest.fixture
def new(tmp_path):
    """Other speakers, under the user's own class names. Each first take is mislabelled."""
    for speaker in ("ann", "bob", "cy"):
        for name, style in SPOKEN.items():
            for take in range(3):
                spoken = style if take or name == "sad" else "happiness"
                write_wav(tmp_path / name / f"{speaker}_{take}.wav", speak(spoken, speaker, take))
    return tmp_path


def test_classes_share_out_the_probabilities_of_those_that_can_occur(model, run, new):
    clip = new / "Angry/ann_0.wav"
    full, limited = model.predict(clip), model.predict(clip, classes=["Sad", "anger"])
    assert full.label == "happiness" and list(limited.probabilities) == ["anger", "sadness"]
    odds = [p.probabilities["anger"] / p.probabilities["sadness"] for p in (full, limited)]
    assert odds[0] == pytest.approx(odds[1]) and sum(limited.probabilities.values()) == 1
    header = run("predict", clip, "--classes", "sadness, anger", "--format=csv").stdout
    assert '"p_anger","p_sadness","marks"' in header
    clips = [new / "Angry/ann_1.wav", new / "sad/ann_1.wav"]
    adapted = model.predict(clips, adapt=True, classes="anger,sadness")
    assert [(p.label, len(p.probabilities)) for p in adapted] == [("anger", 2), ("sadness", 2)]


@pytest.mark.parametrize(
    ("classes", "message"), [("anger,sadnes", "Did you mean sadness"), ("anger,angry", "two or")]
)
def test_classes_that_the_model_cannot_choose_from_are_refused(model, classes, message):
    with pytest.raises(SerError, match=message):
        model.stream([], classes=classes)


def test_a_score_is_that_of_the_predictions(project, model, run, new):
    write_wav(new / "contempt/ann_0.wav", speak("anger", "ann", 7))
    write_wav(new / "sad/bob_9.wav", np.random.default_rng(0).normal(0, 0.01, RATE))
    done = run("score", new, *PATTERN, "--format=json")
    found = json.loads(done.stdout)
    files = [file for name in SPOKEN for file in (new / name).iterdir()]
    true = [SPOKEN[file.parent.name] for file in files]
    predicted = [prediction.label for prediction in model.predict(files)]
    with pytest.warns(UserWarning, match="not in y_true"):
        assert found["uar"] == pytest.approx(balanced_accuracy_score(true, predicted), abs=1e-6)
    assert 0.6 < found["uar"] < 0.8 and found["uar_low"] < found["uar"] < found["uar_high"]
    assert project.summary()["best"].keys() <= found.keys()
    names = sorted({*true, *predicted})
    counts = confusion_matrix(true, predicted, labels=names)
    assert list(found["confusion"]["anger"].values()) == counts[names.index("anger")].tolist()
    assert found["confusion"]["sadness"]["no speech"] == 1
    assert (found["missing_classes"], found["trained_on"]) == (["contempt"], [])
    assert not found["speakers_overlap"] and "angry as anger" in done.stderr
    table = run("score", new, *PATTERN).stdout
    assert f"{found['uar']:.1%}" in table and "lacks contempt" in table


def test_training_clips_are_known_in_another_form_and_left_out(project, run, new):
    before = json.loads(run("score", new, *PATTERN, "--format=json").stdout)
    signal = recordings.read(project.folder / "clips/anger/s01_anger_01.wav")
    narrow = soxr.resample(soxr.resample(signal, RATE, 8000), 8000, RATE)
    write_wav(new / "Angry/dee_copy.wav", np.pad(0.5 * narrow, (1024, 0)))
    found = json.loads(run("score", new, *PATTERN, "--format=json").stdout)
    assert found["trained_on"] == ["dee_copy"] and found["speakers_overlap"]
    assert (found["clips"], found["uar"]) == (before["clips"], before["uar"])
    assert "trained on all these clips" in run("score", project.folder / "clips").stdout


def test_recordings_with_none_of_the_models_classes_are_refused(run, tmp_path):
    for name in ("furious", "glum"):
        write_wav(tmp_path / name / "a.wav", speak("anger", name, 1))
    with pytest.raises(SerError, match="none of these classes: furious, glum"):
        run("score", tmp_path)


def test_embeddings_train_a_classifier_for_other_speakers(model):
    def embedded(*speakers):
        clips = [speak(style, who, take) for who in speakers for style in STYLES for take in (0, 1)]
        return model.embed(clips, RATE), np.tile(np.repeat(list(STYLES), 2), len(speakers))

    (train, labels), (test, wanted) = embedded("ann", "bob"), embedded("cy")
    assert LogisticRegression().fit(train, labels).score(test, wanted) > 0.8
    alone = model.embed(speak(wanted[0], "cy", 0), RATE)
    np.testing.assert_allclose(alone, test[0], atol=1e-5)
    assert np.isnan(model.embed([np.zeros(RATE), speak("anger", "cy", 0)], RATE)[0]).all()


def test_the_table_has_a_row_for_each_clip_or_segment(model, run, tmp_path):
    clips, out = (
        [speak(style, "ann", 1) for style in ("anger", "happiness")],
        tmp_path / "v.parquet",
    )
    write_wav(tmp_path / "in/a.wav", clips[0])
    write_wav(tmp_path / "in/b.wav", np.concatenate([clips[0], np.zeros(3 * RATE), clips[1]]))
    write_wav(tmp_path / "in/c.wav", np.zeros(RATE))
    for _ in range(2):  # Its own table may be written again.
        assert "c.wav holds no speech" in run("embed", tmp_path / "in", "--out", out).stderr
    table = pd.read_parquet(out)
    segments = model.predict(tmp_path / "in/b.wav").segments
    assert table["path"].str[-5:].tolist() == ["a.wav", "b.wav", "b.wav"]
    assert table["start"][1:].tolist() == [segment.start for segment in segments]
    np.testing.assert_allclose(table["embedding"][0], model.embed(table["path"][0]), atol=1e-5)

    table.to_parquet(out)
    with pytest.raises(SerError, match="did not write it"):
        run("embed", tmp_path / "in", "--out", out)


def test_the_default_is_the_projects_model_and_outside_one_the_ready_model(
    project, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(project.folder / "clips")
    assert default_bundle().resolve() == project.data / "model"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dvc.yaml").write_text("stages: {}")  # Somebody else's pipeline.
    assert default_bundle() == READY_FOLDER and "ready model" in capsys.readouterr().err
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    with pytest.raises(SerError, match=r"no model yet.*dvc repro.*--model ready"):
        default_bundle()
    shutil.copytree(project.data / "model", tmp_path / "ready")
    assert ser.load("ready").classes == sorted(STYLES)


def test_unfamiliar_audio_is_softened_and_marked_in_every_format(model, run, tmp_path):
    """The second clip has a tremolo, which no training clip has."""
    usual = speak("neutral", "s01", 9, seconds=2)
    write_wav(tmp_path / "usual.wav", usual)
    write_wav(tmp_path / "odd.wav", usual * (1 + np.sin(np.arange(len(usual)) / 100)) / 2)
    odd, usual = model.predict(tmp_path)
    assert (odd.unfamiliar, usual.unfamiliar) == (True, False)
    assert max(odd.probabilities.values()) < 0.8 < max(usual.probabilities.values())
    _, first, second, note = run("predict", tmp_path).stdout.splitlines()
    assert "%? " in first and "?" not in second and "unfamiliar" in note and "ser score" in note
    rows = pd.read_csv(io.StringIO(run("predict", tmp_path, "--format=csv").stdout))
    assert rows["marks"].str.contains("unfamiliar").tolist() == [True, False]
    entries = json.loads(run("predict", tmp_path, "--format=json").stdout)
    assert [entry.get("unfamiliar") for entry in entries] == [True, None]


def test_a_run_starts_from_a_bundle_and_inherits_what_it_was_trained_on(project, new, tmp_path):
    source = {"corpus.name": "custom", "corpus.path": new, "corpus.pattern": PATTERN[1]}
    start = only("best") | source | {"best.start_from": project.data / "model"}
    started = Project(tmp_path.with_name("started"), start).run()
    model = ser.load(started.data / "model")
    assert model.classes == ["angry", "neutral", "sad"]
    assert len(model.bundle.provenance.clips.hashes) == 27 + 48
    card = (started.data / "model/README.md").read_text()
    assert "angry as anger" in card and "weight of 0.00" not in card

    shutil.copy(project.folder / "clips/anger/s02_anger_01.wav", new / "Angry/dee_1.wav")
    with pytest.raises(SerError, match=r"(?s)trained on 1 of these clips.*dee_1"):
        started.run()
    with pytest.raises(SerError, match=r"reads the group egemaps\. Add it to best\.groups"):
        Project(started.folder, start | {"best.groups": ["mfcc"]}).run_stages("start")
