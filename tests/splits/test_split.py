"""Fitting and scoring on a given train, dev and test split, and joining tables by id."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from ser.core.tables import read_table, write_table
from ser.corpora.synthetic import generate
from ser.errors import SerError
from ser.evaluation.outputs import evaluate
from ser.report.page import write_report
from tests import fake_data as fake
from tests.projects import SYSTEMS, Project

FITS = ("baseline", "pretrain", "finetune", "fusion", "svm", "scbamm", "best")
QUICK = {"finetune.epochs": 2, "fusion.epochs": 2, "scbamm.quick.epochs": 1}
READING_TEST_AUDIO = {"pretrain.kind": "shla", "best.adapt": True}


def run(project, *stages):
    return project.run_stages(*stages)


def copy_of(project, folder, changes=None):
    shutil.copytree(project.folder, folder, dirs_exist_ok=True)
    return Project(folder, QUICK | (changes or {}))


def write_split(project, parts):
    """`parts` gives a clip of the manifest its split."""
    manifest = read_table(project.data / "manifest.parquet")[0]
    split = manifest.apply(parts, axis=1)
    table = manifest[["id"]].assign(fold=np.where(split == "train", -1, 1), split=split)
    record = {"scheme": "file", "count": 1, "speakers_overlap": False}
    write_table(project.data / "folds.parquet", table, record)


def by_speaker(clip):
    return {"s03": "dev", "s04": "test"}.get(clip["speaker"], "train")


def dev_predictions(project, system):
    return pd.read_parquet(project.data / f"predictions/dev/{system}.parquet").set_index("id")


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("corpus")
    generate(corpus, 4, 2)
    source = {
        "corpus.name": "custom",
        "corpus.path": corpus,
        "corpus.pattern": "{speaker}_{label}_*",
    }
    folder = tmp_path_factory.mktemp("split")
    rows = [
        f"{file.name},{by_speaker({'speaker': file.name[:3]})}" for file in corpus.rglob("*.wav")
    ]
    (folder / "split.csv").write_text("\n".join(["file,split", *rows]))
    folds = {"folds.scheme": "file", "folds.file": folder / "split.csv"}
    return Project(folder, QUICK | source | folds).run(skip=())


def test_the_headline_is_tests_and_devs_stands_beside_it(split):
    for system in SYSTEMS:
        scores = split.summary()[system]
        test, dev = split.predictions(system), dev_predictions(split, system)
        assert (set(test["speaker"]), set(dev["speaker"])) == ({"s04"}, {"s03"})
        for prefix, table in {"": test, "dev_": dev}.items():
            expected = balanced_accuracy_score(table["label"], table["predicted"])
            assert scores[f"{prefix}uar"] == pytest.approx(expected, abs=1e-6)
            assert scores[f"{prefix}clips"] == 8
            assert scores[f"{prefix}uar_low"] is scores[f"{prefix}uar_high"] is None
    assert pd.read_csv(split.folder / "metrics/plots/confusion.csv")["clips"].sum() == 4 * 8


def test_the_card_gives_both_parts_and_says_why_they_have_no_interval(split):
    bundle = json.loads((split.data / "model/bundle.json").read_bytes())
    scores, card = bundle["held_out"], (split.data / "model/README.md").read_text()
    assert scores == split.summary()[bundle["system"]]
    assert f"Test, 8 clips: UAR {scores['uar']:.3f}," in card
    assert f"Dev, 8 clips: UAR {scores['dev_uar']:.3f}," in card
    assert "16 train clips" in card and "one speaker or one clip has no interval" in card


def test_nothing_of_dev_or_test_reaches_the_scored_model(split, tmp_path):
    """With dev and test cut from every table, the fit on all clips must be the same model."""
    alone = copy_of(split, tmp_path)
    train = read_table(split.data / "folds.parquet")[0].query("split == 'train'")["id"]
    tables = ("manifest", "folds", "features/*", "copies/*/*")
    for path in [path for name in tables for path in alone.data.glob(f"{name}.parquet")]:
        kept = pd.read_parquet(path, columns=["id"])["id"].isin(train).to_numpy()
        fake.rewrite_rows(path, lambda rows, kept=kept: rows[kept])
    run(alone, *FITS)
    for stage in FITS:
        scored = split.data / "checkpoints" / stage / "fold-1.safetensors"
        expected = alone.data / "checkpoints" / stage / "all.safetensors"
        assert scored.read_bytes() == expected.read_bytes()


def test_methods_that_read_test_audio_are_marked_and_leave_dev_out(split, tmp_path):
    def two_takes(clip):
        return "dev" if clip["speaker"] == "s04" and clip["id"].endswith("1") else by_speaker(clip)

    projects = [copy_of(split, tmp_path / name, READING_TEST_AUDIO) for name in "ab"]
    write_split(projects[0], two_takes)
    # Here the dev clips are neither fitted on nor predicted.
    write_split(projects[1], lambda clip: two_takes(clip).replace("dev", "neither"))
    for project in projects:
        run(project, "pretrain", "finetune", "fusion", "svm", "best")
    for system in ("fusion", "best"):
        assert read_table(projects[0].data / f"predictions/{system}.parquet")[1]["transductive"]
        pd.testing.assert_frame_equal(*(p.predictions(system) for p in projects), atol=1e-5)


def test_tables_in_any_order_give_the_same_bytes(split, tmp_path):
    shuffled, random = copy_of(split, tmp_path), np.random.default_rng(0)
    shuffled.values = split.values  # The report lists them.

    def shuffle(*patterns):
        for path in [path for name in patterns for path in shuffled.data.glob(f"{name}.parquet")]:
            fake.rewrite_rows(path, random.permutation)

    shuffle("manifest", "folds", "audio", "features/*", "copies/*/*")
    run(shuffled, "gather", *FITS)
    for system in SYSTEMS:
        assert shuffled.predictions(system).equals(split.predictions(system))
    shuffle("predictions/*", "predictions/dev/*", "views/*")
    run(shuffled, "evaluate", "report")
    for path in (split.folder / "metrics").rglob("*.*"):
        assert path.read_bytes() == (tmp_path / path.relative_to(split.folder)).read_bytes()


FAULTS = {"missing": lambda rows: rows[1:], "repeated": lambda rows: np.r_[rows[0], rows[:-1]]}


@pytest.mark.parametrize(
    ("table", "stage", "fault"),
    [
        ("manifest", "baseline", "repeated"),
        ("folds", "baseline", "missing"),
        ("folds", "evaluate", "repeated"),
        ("features/egemaps", "baseline", "missing"),
        ("features/egemaps", "pretrain", "repeated"),
        ("features/frames", "scbamm", "repeated"),
        ("copies/egemaps/1", "best", "missing"),
        ("predictions/best", "evaluate", "missing"),
        ("predictions/dev/best", "evaluate", "repeated"),
        ("audio", "report", "missing"),
        ("views/fusion", "report", "repeated"),
        ("views/attention", "report", "missing"),
    ],
)
def test_a_table_with_other_ids_is_named(split, tmp_path, table, stage, fault):
    project = copy_of(split, tmp_path)
    fake.rewrite_rows(project.data / f"{table}.parquet", FAULTS[fault])
    with pytest.raises(SerError, match=rf"(?s){table}\.parquet.*dvc repro.*1 {fault}: s0"):
        run(project, stage)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda clips: clips.iloc[1:], "1 extra: s00-0-0-0"),
        (lambda clips: clips.replace({"label": {"joy": "glee"}}), "16 clip.s. another label"),
    ],
)
def test_predictions_of_other_clips_are_not_scored(tmp_path, change, message):
    fake.write_scored(tmp_path, fake.make_clips())
    fake.write_scored(tmp_path, change(fake.make_clips()), systems=())
    with pytest.raises(SerError, match=message):
        evaluate(tmp_path, fake.SYSTEMS, tmp_path)


def test_the_table_the_report_and_dvc_show_a_split_without_intervals(tmp_path, capsys):
    clips = fake.make_split(fake.make_clips(6), dev=["s00", "s01"], test=["s02"])
    fake.write_everything(tmp_path, clips, seconds=0.05)
    evaluate(tmp_path, ["fusion"], tmp_path)
    write_report(tmp_path, ["fusion"], tmp_path / "report.html")
    scores = json.loads((tmp_path / "summary.json").read_bytes())["fusion"]
    test, dev = (f"{100 * scores[key]:.1f}" for key in ("uar", "dev_uar"))
    printed, page = capsys.readouterr().out, (tmp_path / "report.html").read_text(encoding="utf-8")
    assert test != dev and re.search(rf"fusion +{test}% +none .* {dev}%", printed)
    assert re.search(rf"(?s)Test, 12 clips.*<b>{test}</b>.*Dev, 24 clips.*<b>{dev}</b>", page)
    assert all("one speaker" in " ".join(text.split()) for text in (printed, page))
    for arguments in (["init", "--no-scm", "-q"], ["metrics", "show", "summary.json"]):
        command = [sys.executable, "-m", "dvc", *arguments]
        shown = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert "fusion.dev_uar_low" in shown.stdout
