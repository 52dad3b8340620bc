import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from dvc.config import Config
from ruamel.yaml import YAML
from typer.testing import CliRunner

import stages
from ser.bundle.locate import READY_FOLDER
from ser.cli import app
from ser.core.code import ROOT
from ser.core.params import Params
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError
from ser.project.parameters import check_params
from stages import installed
from tests.projects import raw_params

yaml = YAML(typ="safe")

OLDER = {
    "params.yaml": "# Für die Studie\nseed: 3  # lucky\nmodel:\n  # as cited\n  dropout: 0.3\n",
    "dvc.yaml": """# Our pipeline
vars:
- who: anna
stages:
  installed:
    cmd: python -m stages.installed
    always_changed: true
    outs:
    - data/installed  # small
  # Never rerun
  ingest:
    cmd: nice python -m stages.ingest  # be kind
    frozen: true
    meta: {by: anna}
    deps:
    - data/listings
    - data/installed/ingest.txt
    - consent.txt  # signed
    outs: [data/manifest.parquet, data/audio.parquet]
  retired:  # what was this?
    cmd: python -m stages.retired
    deps:
    - data/installed/retired.txt
  # Mine, for the paper
  draw:
    cmd: |
      echo 1 > metrics/plots/mine.csv

      # Part of the command
plots:
- metrics/plots/confusion.csv:
    template: .dvc/plots/confusion.json
    title: Ours
# The reviewers asked for this
- metrics/plots/mine.csv: {x: a, y: b}
""",
}
# Stands in for `dvc init`, so that a failing test sends nothing either.
WATCHED_DVC = "import os; assert os.environ['DVC_NO_ANALYTICS']; os.mkdir('.dvc')"


def ser(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True)


def files_in(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*") if p.is_file()
    }


def essentials(pipeline):
    """Each stage's fields, with its lists in one order."""
    lists = ("deps", "params", "outs", "metrics", "plots")
    bodies = {name: stage.get("do", stage) for name, stage in pipeline["stages"].items()}
    return {
        name: {key: sorted(map(str, body.get(key, []))) for key in lists}
        | {key: body.get(key) for key in ("cmd", "always_changed")}
        for name, body in bodies.items()
    }


@pytest.fixture
def recordings(tmp_path):
    for name in ("anger/a.wav", "sadness/b.WAV"):
        write_wav(tmp_path / "mes voix é" / name, speak("anger", 1, 1, 0.2))
    return tmp_path / "mes voix é"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "mon projét"
    ser("init", folder, "--corpus", "Synthetic", "-S", "features.groups=[mfcc]", "-S", "seed=7")
    return folder


@pytest.fixture
def project(made, tmp_path):
    return shutil.copytree(made, tmp_path / "project")


def test_a_project_is_committed_with_its_settings(made):
    params = yaml.load(made / "params.yaml")
    assert params["corpus"]["name"] == "synthetic"
    assert (params["features"]["groups"], params["seed"]) == (["mfcc"], 7)
    assert git(made, "status", "--porcelain") == ""
    assert str(ROOT) not in (made / "dvc.yaml").read_text()


@pytest.mark.parametrize(("place", "path"), [("..", "mes voix é"), (".", "."), ("project", None)])
def test_recordings_are_found_and_stay_out_of_git(recordings, place, path):
    folder = (recordings / place).resolve()
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("mine")
    options = ("--pattern", "{label}/{speaker}", "--column", "ignore=Ärger: 1")
    ser("init", folder, "--corpus", recordings, *options)
    corpus = yaml.load(folder / "params.yaml")["corpus"]
    assert corpus["path"] == (path or recordings.resolve().as_posix())
    assert corpus["pattern"] == "{label}/{speaker}"
    assert corpus["columns"] == {"ignore": ["Ärger: 1"]}
    git(folder, "add", ".")
    assert ".wav" not in git(folder, "ls-files").lower()
    assert (folder / ".gitignore").read_text().startswith("mine\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--corpus", "emodp"], "Did you mean emodb"),
        (["--corpus", ".", "--labels", "gone.csv"], "gone.csv does not exist"),
        (["--corpus", "emodb", "-S", "seed"], "Cannot read --set seed"),
        (["--corpus", "emodb", "-S", "seed.a.b=1"], "Cannot read --set seed.a.b=1"),
        (["--corpus", "emodb", "-S", "svm.c=[1"], "Cannot read --set svm.c"),
        (["--corpus", "emodb", "-S", "model.dropuot=0.2"], "Did you mean dropout"),
    ],
)
def test_a_mistake_makes_no_project(tmp_path, options, message):
    with pytest.raises(SerError, match=message):
        ser("init", tmp_path / "project", *options)
    assert not (tmp_path / "project").exists()


def test_a_project_is_never_overwritten(project):
    before = files_in(project)
    with pytest.raises(SerError, match="exists already"):
        ser("init", project, "--corpus", "emodb")
    assert files_in(project) == before


def test_update_brings_what_is_new_and_keeps_what_is_the_users(project):
    params, pipeline = yaml.load(project / "params.yaml"), yaml.load(project / "dvc.yaml")
    params["branches"]["hidden"] = {}
    pipeline["stages"]["mine"] = {"cmd": "echo", "deps": ["data/model"]}
    pipeline["plots"].append("mine.csv")
    yaml.dump({k: v for k, v in params.items() if k != "export"}, project / "params.yaml")
    older = {name: stage for name, stage in pipeline["stages"].items() if name != "export"}
    older["retired"] = {"cmd": "false", "deps": ["data/installed/retired.txt"]}
    yaml.dump(pipeline | {"stages": older}, project / "dvc.yaml")
    ser("update", project)
    assert yaml.load(project / "params.yaml") == params
    assert yaml.load(project / "dvc.yaml") == pipeline


def test_update_carries_over_an_older_project_with_all_that_the_user_added(project):
    fresh = yaml.load(project / "dvc.yaml")
    for name, text in OLDER.items():
        (project / name).write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig", newline="")
    for name in (".gitignore", ".dvcignore"):
        (project / name).write_text("mine\n")
    (project / ".dvc/config").write_text("# ours\n['remote \"a\"']\n    url = ../a\n")
    (project / ".dvc/plots/confusion.json").write_text("edited")
    (project / "data/audio.parquet").write_text("voices")
    git(project, "add", ".")

    ser("update", project)
    for name, text in OLDER.items():
        for comment in re.findall("#.*", text):
            assert (project / name).read_text().count(comment) == 1
    assert re.search(r"# Never rerun\s+ingest:", (project / "dvc.yaml").read_text())
    pipeline, older = yaml.load(project / "dvc.yaml"), yaml.load(OLDER["dvc.yaml"])
    ingest = pipeline["stages"].pop("ingest")
    assert (ingest["frozen"], ingest["meta"]) == (True, {"by": "anna"})
    assert ingest["cmd"] == "nice python -m ${stages}.ingest"
    assert set(ingest["deps"]) == {*fresh["stages"].pop("ingest")["deps"], "consent.txt"}
    assert pipeline["stages"].pop("draw") == older["stages"]["draw"]
    assert pipeline["stages"] == fresh["stages"]
    assert pipeline["plots"] == [*older["plots"], *fresh["plots"][1:]]
    assert pipeline["vars"] == [*older["vars"], *fresh["vars"]]
    assert (project / ".dvc/plots/confusion.json").read_text() == "edited"
    assert check_params(Params(yaml.load(project / "params.yaml"))).seed == 3
    config = Config(str(project / ".dvc"))
    assert config["core"]["analytics"] is False and "a" in config["remote"]
    git(project, "add", ".")
    assert "audio.parquet" not in git(project, "ls-files")
    assert (project / "data/audio.parquet").read_text() == "voices"
    before = files_in(project)
    ser("update", project)
    assert files_in(project) == before


def test_a_project_takes_the_shipped_defaults_and_never_reports_usage(tmp_path):
    """From a checkout in which an experiment has run, and a stage was frozen."""
    for name in ("ser", "stages"):
        shutil.copytree(ROOT / name, tmp_path / name)
    yaml.dump(raw_params({"model.dropout": 0.77}), tmp_path / "params.yaml")
    pipeline = yaml.load(ROOT / "dvc.yaml")
    pipeline["stages"]["ingest"]["frozen"] = True
    yaml.dump(pipeline, tmp_path / "dvc.yaml")
    (tmp_path / "dvc.py").write_text(WATCHED_DVC)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "DVC_NO_ANALYTICS": ""}
    command = [sys.executable, "-m", "ser", "init", "project", "--corpus", "emodb"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert yaml.load(tmp_path / "project/params.yaml")["model"]["dropout"] == 0.1
    assert "frozen" not in (tmp_path / "project/dvc.yaml").read_text()
    assert Config(str(tmp_path / "project/.dvc"))["core"]["analytics"] is False


def test_update_leaves_other_folders_and_broken_files_alone(project, tmp_path):
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    with pytest.raises(SerError, match="no project that `ser init` made"):
        ser("update", tmp_path)
    (project / "params.yaml").write_text("seed: [")
    before = files_in(project)
    with pytest.raises(SerError, match=r"params\.yaml is not valid YAML"):
        ser("update", project)
    assert files_in(project) == before


def test_a_project_of_the_first_release_is_told_to_update_and_then_equals_a_new_one(project):
    """`released` holds the two files that `ser init` of 0.1.0 wrote."""
    fresh = yaml.load(project / "dvc.yaml")
    released = Path(__file__).with_name("released")
    shutil.copy(released / "pipeline.yaml", project / "dvc.yaml")
    shutil.copy(released / "parameters.yaml", project / "params.yaml")
    before = yaml.load(project / "params.yaml")
    with chdir(project), pytest.raises(SystemExit, match="Run `ser update`"):
        stages.run(installed.main)

    ser("update", project)
    with chdir(project):
        stages.run(installed.main)
    updated, params = yaml.load(project / "dvc.yaml"), yaml.load(project / "params.yaml")
    assert essentials(updated) == essentials(fresh) and updated["vars"] == fresh["vars"]
    assert params["scbamm"]["quick"].items() > before["scbamm"]["quick"].items()
    assert params["folds"]["count"] == 2


def test_a_project_has_the_checkouts_stages_without_their_source(made):
    checkout = essentials(yaml.load(ROOT / "dvc.yaml"))
    for stage in checkout.values():
        stage["deps"] = [path for path in stage["deps"] if path not in ("ser", "stages")]
    assert essentials(yaml.load(made / "dvc.yaml")) == checkout


def test_a_start_beside_the_project_is_found_from_inside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(READY_FOLDER, "earlier")
    ser("init", "project", "--corpus", "synthetic", "-S", "best.start_from=earlier")
    start = yaml.load(tmp_path / "project/params.yaml")["best"]["start_from"]
    assert Path("project", start).samefile("earlier")
