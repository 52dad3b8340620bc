"""What the real DVC makes of the shipped dvc.yaml and of `evaluate`'s files."""

import csv
import io
import re
import shutil
import subprocess

import pytest
from dvc.cli import main
from dvc.repo import Repo
from dvc.repo.reproduce import plan_repro
from ruamel.yaml import YAML

from ser.core.code import ROOT
from ser.evaluation.outputs import evaluate
from ser.project.pipeline import shipped_pipeline
from tests import fake_data as fake
from tests.projects import SYSTEMS, raw_params


def commit():
    subprocess.run(["git", "add", "dvc.yaml", "params.yaml", "metrics"], check=True)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, "commit", "--quiet", "--message", "Run"], check=True)


@pytest.fixture
def dvc(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main(list(arguments)) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)
    Repo.init().close()
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    YAML().dump(raw_params({}), tmp_path / "params.yaml")
    return run


@pytest.mark.parametrize("second", ["war", "dev_uar"])
def test_the_tables_are_narrow_and_show_every_mark(dvc, tmp_path, second):
    data, clips = tmp_path / "data", fake.make_clips(6)
    if second == "dev_uar":
        clips = fake.make_split(clips, dev=["s00"], test=["s01", "s02"])
    fake.write_scored(data, clips, SYSTEMS)
    evaluate(data, SYSTEMS, tmp_path / "metrics")
    assert "synthetic" not in dvc("metrics", "show")
    commit()
    fake.write_scored(data, clips, SYSTEMS, overlap=True, synthetic=True)
    for system in ("fusion", "best"):
        table = fake.make_predictions(fake.rows_of(clips, "test"))
        fake.write_predictions(data, system, table, transductive=True)
    evaluate(data, SYSTEMS, tmp_path / "metrics")
    marks = {"synthetic": "True", "speakers_overlap": "True", "transductive": "fusion,best"}
    figures = {f"{system}.{key}" for system in SYSTEMS for key in ("uar", second)}

    header, row = dvc("metrics", "show").splitlines()
    assert max(len(header), len(row)) <= 200
    shown = dict(zip(header.split(), row.split(), strict=True))
    assert shown.keys() == {"Path", *figures, *marks} and marks.items() <= shown.items()

    workspace = next(
        csv.DictReader(io.StringIO(dvc("exp", "show", "--csv", "--sort-by", "best.uar")))
    )
    assert figures <= workspace.keys() and marks.items() <= workspace.items()
    columns = list(workspace)
    assert len(columns[columns.index("baseline.uar") : columns.index("seed")]) <= 14

    changes = dvc("metrics", "diff")
    assert all(re.search(rf"{key} +- +{value}", changes) for key, value in marks.items())
    assert "best.ece" in dvc("metrics", "diff", "--targets", "metrics/summary.json")


@pytest.mark.parametrize("kind", ["checkout", "project"])
def test_the_stage_that_prints_comes_last(dvc, tmp_path, kind):
    stages = (shipped_pipeline() if kind == "project" else YAML().load(ROOT / "dvc.yaml"))["stages"]
    stages["report"] = stages.pop("report")  # So that the file's order does not decide it.
    YAML().dump({"vars": [{"stages": "stages"}], "stages": stages}, tmp_path / "dvc.yaml")
    with Repo() as repo:
        assert plan_repro(repo.index.graph, repo.index.stages)[-1].name == "export"
