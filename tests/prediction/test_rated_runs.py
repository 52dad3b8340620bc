"""Ratings from a table to scores, a bundle and its outputs. No test rating reaches a fit."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import ser
from ser.cli import app
from ser.corpora.synthetic import generate, speak, write_wav
from ser.errors import SerError
from ser.evaluation.scoring import read_systems
from ser.experiments.compare import compare_systems
from ser.experiments.robustness import robustness
from tests.projects import Project, only

FELT = {"anger": (4.5, 1.5), "happiness": (4, 4.5), "neutral": (2.5, 3), "sadness": (1.5, 2)}
RATINGS = ["arousal", "valence"]


def table_of(folder):
    files = sorted(path.name for path in folder.rglob("*.wav"))
    table = pd.DataFrame([[file, *file.split("_")[:2]] for file in files])
    table.columns = ["file", "speaker", "label"]
    noise = np.random.default_rng(0).normal(0, 0.3, (len(table), 2))
    table[RATINGS] = (np.array([FELT[label] for label in table["label"]]) + noise).round(2)
    return table


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    generate(folder := tmp_path_factory.mktemp("rated"), speakers=4, takes=3)
    return folder


def project_of(folder, clips, table, changes):
    table.to_csv(folder / "labels.csv", index=False)
    corpus = {"name": "custom", "path": clips, "labels": folder / "labels.csv", "ratings": RATINGS}
    settings = {f"corpus.{name}": value for name, value in corpus.items()}
    return Project(folder, settings | {"best.copies": 0} | changes)


@pytest.fixture(scope="module")
def unclassed(clips, tmp_path_factory):
    """Every system is on, and some ratings are missing."""
    table = table_of(clips).drop(columns="label")
    table.loc[::5, "valence"] = np.nan
    return project_of(tmp_path_factory.mktemp("unclassed"), clips, table, {}).run()


@pytest.fixture(scope="module")
def mixed(clips, tmp_path_factory):
    """Some clips have ratings and no class."""
    table = table_of(clips)
    table.loc[::7, "label"] = ""
    systems = only("baseline", "best", "fusion")
    return project_of(tmp_path_factory.mktemp("mixed"), clips, table, systems).run()


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    for label in FELT:
        for speaker in ("ann", "bob"):
            write_wav(folder / f"{speaker}_{label}_1.wav", speak(label, speaker, 1))
    table_of(folder).to_csv(folder / "labels.csv", index=False, sep=";", decimal=",")
    return folder


def run(project, *words):
    words = [*map(str, words), "--model", str(project.data / "model")]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_without_classes_the_systems_that_need_them_are_left_out(unclassed, capsys):
    summary = unclassed.summary()
    assert list(summary) == ["baseline", "best"] and "uar" not in summary["best"]
    assert all(own[f"ccc_{name}"] > 0.6 for own in summary.values() for name in RATINGS)
    assert (summary["best"]["clips_arousal"], summary["best"]["clips_valence"]) == (48, 38)
    headline = json.loads((unclassed.folder / "metrics/headline.json").read_text())
    assert list(headline["best"]) == ["ccc_arousal", "ccc_valence"]
    unclassed.run_stages("scbamm")
    assert "scbamm is left out: it needs classes" in capsys.readouterr().out
    card = (unclassed.data / "model/README.md").read_text()
    assert f"valence: CCC {summary['best']['ccc_valence']:.3f}" in card and "UAR" not in card


def test_adaptation_without_classes_is_refused_before_any_extraction(clips, tmp_path):
    project = project_of(
        tmp_path, clips, table_of(clips).drop(columns="label"), {"best.adapt": True}
    )
    with pytest.raises(SerError, match="adapt needs classes"):
        project.run_stages("fetch", "ingest", "split")


def test_with_both_every_system_scores_the_classed_clips(mixed):
    summary = mixed.summary()
    assert all(own["uar"] > 0.6 and own["clips"] == 41 for own in summary.values())
    assert summary["best"]["clips_arousal"] == 48 and "ccc_arousal" not in summary["fusion"]
    assert {"valence", "predicted_valence", "p_anger"} <= set(mixed.predictions("baseline"))


def test_a_test_folds_ratings_change_none_of_its_predictions(mixed, clips, tmp_path):
    before = {system: mixed.predictions(system).sort_index() for system in ("baseline", "best")}
    table = pd.read_csv(mixed.folder / "labels.csv")
    tested = table["speaker"].isin(before["best"].query("fold == 1")["speaker"])
    table.loc[tested, RATINGS] = 9 - table.loc[tested, RATINGS]
    changed = project_of(tmp_path, clips, table, only("baseline", "best")).run(("report", "export"))
    for system, ours in before.items():
        theirs, first = changed.predictions(system).sort_index(), ours["fold"] == 1
        answers = [own.filter(regex="^(p_|predicted)") for own in (ours, theirs)]
        pd.testing.assert_frame_equal(answers[0][first], answers[1][first], check_exact=True)
        assert not answers[0][~first].equals(answers[1][~first])


def test_a_model_of_ratings_alone_gives_values_with_intervals(unclassed, new):
    model = ser.load(unclassed.data / "model")
    angry, sad = model.predict([new / "ann_anger_1.wav", new / "ann_sadness_1.wav"])
    assert (angry.label, angry.probabilities, model.ratings) == (None, {}, RATINGS)
    low, high = angry.rating_intervals["arousal"]
    assert sad.ratings["arousal"] < low < angry.ratings["arousal"] <= high
    row = pd.read_csv(io.StringIO(run(unclassed, "predict", angry.path, "--format=csv"))).iloc[0]
    assert (row["arousal"], row["arousal_low"]) == pytest.approx((angry.ratings["arousal"], low))
    assert (
        json.loads(run(unclassed, "predict", sad.path, "--format=json"))[0]["ratings"]
        == sad.ratings
    )
    assert f"{low:.2f} to {high:.2f}" in run(unclassed, "predict", angry.path)
    for option in ({"adapt": True}, {"classes": "anger,sadness"}):
        with pytest.raises(SerError, match="only ratings"):
            model.predict(angry.path, **option)


def test_a_timeline_has_ratings_for_each_segment(mixed):
    takes = [speak(label, "ann", 1, seconds=2) for label in ("anger", "sadness")]
    signal = np.concatenate([takes[0], np.zeros(48_000, np.float32), takes[1]])
    whole = ser.load(mixed.data / "model").predict(signal, 16_000)
    first, second = (segment.ratings["arousal"] for segment in whole.segments)
    assert first > whole.ratings["arousal"] > second and whole.segments[0].label == "anger"


@pytest.mark.parametrize("name", ["unclassed", "mixed"])
def test_a_score_finds_the_models_ratings_in_the_table(name, new, request):
    project, table = request.getfixturevalue(name), table_of(new)
    found = json.loads(run(project, "score", new, "--format=json"))
    predictions = ser.load(project.data / "model").predict([new / file for file in table["file"]])
    errors = table["valence"] - [each.ratings["valence"] for each in predictions]
    assert found["mae_valence"] == pytest.approx(errors.abs().mean(), abs=1e-5)
    assert ("uar" in found) == (name == "mixed")
    assert f"{found['ccc_arousal']:.3f}" in run(project, "score", new)


def test_a_score_says_how_it_read_the_ratings(mixed, new, tmp_path):
    table = table_of(new).rename(columns={"arousal": "first"})
    table["first"] = (10 * table["first"]).round()
    table["second"] = [-99, *(table["first"][1:] + 1)]
    table.to_csv(labels := tmp_path / "t.csv", index=False)
    said = run(mixed, "score", new, "--labels", labels, "--column", "arousal=first,second")
    said = " ".join(said.split())
    assert "taken for a missing rating" in said and "against the others: arousal CCC 0.99" in said
    assert "Not scored: valence" in said and "If the scales differ" in said
    assert "scales differ" not in run(mixed, "score", new)


def test_ratings_need_a_system_that_predicts_them(unclassed):
    with pytest.raises(SerError, match=r"only ratings.*systems\.best"):
        read_systems(unclassed.data, ["fusion"])


def test_two_systems_of_one_run_are_compared_on_all_that_both_predict(mixed):
    (mixed.folder / ".dvc").mkdir(exist_ok=True)
    found, summary = compare_systems("baseline", "best", repo=mixed.folder), mixed.summary()
    assert [own.rating for own in found] == [None, *RATINGS]
    difference = summary["best"]["ccc_valence"] - summary["baseline"]["ccc_valence"]
    assert found[2].test.difference == pytest.approx(difference, abs=1e-5)
    assert len(compare_systems("fusion", "best", repo=mixed.folder)) == 1


def test_robustness_scores_ratings(unclassed, tmp_path):
    table = robustness(unclassed.data, "best", tmp_path / "out.md", ["quieter"])
    clean = next(line for line in table.splitlines() if "As recorded" in line).split("|")
    assert float(clean[3]) == pytest.approx(unclassed.summary()["best"]["ccc_arousal"], abs=0.01)
