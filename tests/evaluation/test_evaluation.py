import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dvc.cli import main
from sklearn import metrics as reference

import ser.report
from ser.core.tables import read_table
from ser.core.text import spreadsheet_text
from ser.errors import SerError
from ser.evaluation.outputs import evaluate
from tests import fake_data as fake

CLIPS = fake.make_clips().iloc[5:]  # a speaker lacks a class


@pytest.fixture
def data(tmp_path):
    fake.write_scored(tmp_path / "data", CLIPS)
    return tmp_path / "data"


def run(data, systems=fake.SYSTEMS):
    out = data.with_name("metrics")
    evaluate(data, systems, out)
    files = {path.stem: json.loads(path.read_bytes()) for path in out.glob("*.json")}
    return files | {path.stem: pd.read_csv(path) for path in out.glob("plots/*.csv")}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_outputs_equal_scikit_learn(data):
    found, table = run(data), read_table(data / "predictions/fusion.parquet")[0]
    pair, summary = (table["label"], table["predicted"]), found["summary"]["fusion"]
    folds = [(fold["label"], fold["predicted"]) for _, fold in table.groupby("fold")]
    expected = {
        "uar": reference.balanced_accuracy_score(*pair),
        "war": reference.accuracy_score(*pair),
        "macro_f1": reference.f1_score(*pair, average="macro"),
        "macro_precision": reference.precision_score(*pair, average="macro"),
        "uar_fold_mean": np.mean([reference.balanced_accuracy_score(*fold) for fold in folds]),
        "war_fold_mean": np.mean([reference.accuracy_score(*fold) for fold in folds]),
        "clips": len(table),
    }
    assert tuple(found["summary"]) == fake.SYSTEMS
    assert {name: summary[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    for name in ("uar", "war", "macro_f1"):
        assert summary[f"{name}_low"] < summary[name] < summary[f"{name}_high"]
    recalls = [scores["recall"] for scores in found["classes"]["fusion"].values()]
    assert recalls == pytest.approx(reference.recall_score(*pair, average=None), abs=1e-4)
    cells = found["confusion"].query("system == 'fusion'")
    matrix = cells.pivot(index="label", columns="predicted", values="clips").fillna(0)
    assert (matrix.to_numpy() == reference.confusion_matrix(*pair)).all()
    bins = found["reliability"].query("system == 'fusion'")
    mean_confidence = table.filter(like="p_").max(axis=1).mean()
    assert np.average(bins["confidence"], weights=bins["clips"]) == pytest.approx(
        mean_confidence, abs=1e-4
    )


def test_classes_on_one_side_of_the_split(data):
    table = fake.make_predictions(CLIPS, classes=["anger", "joy", "trained"])
    fake.write_predictions(data, "baseline", table)
    classes = run(data, ["baseline"])["classes"]["baseline"]
    assert tuple(classes) == fake.LABELS
    assert classes["sadness"]["recall"] == classes["sadness"]["f1"] == 0


def test_curves_are_averaged_and_may_be_empty(data):
    assert run(data)["curves"].empty
    fake.write_curves(data)
    (data / "curves/pretrain.csv").unlink()
    (data / "curves/finetune.csv").write_text("fold,epoch,loss\n")
    curves = run(data, ["fusion"])["curves"]
    assert set(curves["stage"]) == {"fusion"}
    assert list(curves["loss"]) == pytest.approx(list(2 / curves["epoch"]), rel=1e-3)


def test_marks_reach_the_files_and_the_terminal(data, capsys):
    clips = fake.make_clips()
    fake.write_scored(data, clips, synthetic=True, overlap=True)
    fake.write_predictions(data, "fusion", fake.make_predictions(clips), transductive=True)
    fake.write_curves(data)
    found, printed = run(data), capsys.readouterr().out
    assert [s["transductive"] for s in found["summary"].values()] == [False, True, False]
    assert all(s["synthetic"] and s["speakers_overlap"] for s in found["summary"].values())
    for plot in ("confusion", "curves", "reliability"):
        assert (
            found[plot]
            .iloc[:, 0]
            .str.contains("(synthetic, speakers may overlap", regex=False)
            .all()
        )
    assert (
        "fusion (synthetic, speakers may overlap, reads unlabelled test audio)" in found["classes"]
    )
    for mark in ("synthetic", "speakers may overlap", "\nfusion: reads unlabelled test audio"):
        assert mark in printed


def test_labels_stay_text(data):
    fake.write_scored(data, fake.make_clips(labels=fake.AWKWARD_LABELS))
    found = run(data)
    assert set(found["classes"]["baseline"]) == set(fake.AWKWARD_LABELS)
    assert set(found["confusion"]["label"]) == {*fake.AWKWARD_LABELS, "'=1+1"} - {"=1+1"}


def test_only_formulas_gain_an_apostrophe():
    assert all(spreadsheet_text(text) == f"'{text}" for text in ("=a", "+a", "-a", "@a", "\t=a"))
    assert all(spreadsheet_text(text) == text for text in ("", "a=b", "生气"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.iloc[:0], "holds no predictions"),
        (lambda table: table.assign(p_joy=np.nan), "no probability"),
        (lambda table: table.drop(columns="p_joy"), "no probability"),
    ],
)
def test_unusable_predictions_are_refused(data, damage, message):
    fake.write_predictions(data, "fusion", damage(fake.make_predictions(CLIPS)))
    with pytest.raises(SerError, match=message):
        run(data)


def test_missing_systems_are_refused(data):
    with pytest.raises(SerError, match=r"best\.parquet is missing"):
        run(data, ["best"])
    with pytest.raises(SerError, match="no system"):
        run(data, [])


def test_dvc_fills_the_plot_templates(data, tmp_path, monkeypatch):
    def dvc(*arguments):
        assert main(list(arguments)) == 0

    fake.write_curves(data)
    run(data)
    monkeypatch.chdir(tmp_path)
    dvc("init", "--no-scm")
    shutil.copytree(Path(ser.report.__file__).with_name("vega"), "vega")
    for name in ("confusion", "curves", "reliability"):
        dvc("plots", "show", f"metrics/plots/{name}.csv", "-t", f"vega/{name}.json")
        page = Path("dvc_plots/index.html").read_text()
        assert "scbamm" in page and "<DVC_METRIC" not in page
