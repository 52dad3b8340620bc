import os
import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from ser.cli import app
from ser.code import ROOT
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError

yaml = YAML(typ="safe")


def ser(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True)


def files_in(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*") if p.is_file()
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
    ser("init", folder, "--corpus", recordings, "--pattern", "{label}/{speaker}")
    corpus = yaml.load(folder / "params.yaml")["corpus"]
    assert corpus["path"] == (path or recordings.resolve().as_posix())
    assert corpus["pattern"] == "{label}/{speaker}"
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


def test_update_leaves_other_folders_and_broken_files_alone(project, tmp_path):
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    with pytest.raises(SerError, match="no project that `ser init` made"):
        ser("update", tmp_path)
    (project / "params.yaml").write_text("seed: [")
    before = files_in(project)
    with pytest.raises(SerError, match=r"params\.yaml is not valid YAML"):
        ser("update", project)
    assert files_in(project) == before


def test_a_fingerprint_changes_with_the_code_and_weights_behind_it(project, tmp_path):
    site = tmp_path / "site"
    shutil.copytree(ROOT / "ser", site / "ser")
    shutil.copytree(ROOT / "stages", site / "ser_stages")
    params = yaml.load(project / "params.yaml")
    params["features"]["soundnet"]["weights"] = "net.t7"
    yaml.dump(params, project / "params.yaml")
    (project / "net.t7").touch()

    def fingerprints():
        command = [sys.executable, "-m", "ser_stages.installed"]
        subprocess.run(command, cwd=project, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
        return files_in(project / "data" / "installed")

    before = fingerprints()
    for path in [site / "ser/model_card.py", site / "ser/features/egemaps.py", project / "net.t7"]:
        path.write_bytes(path.read_bytes() + b"# changed\n")
    changed = {name[:-4] for name, content in fingerprints().items() if content != before[name]}
    assert changed >= {"export", "groups/egemaps", "groups/soundnet", "extract_copies"}
    assert not changed & {"ingest", "extract", "groups/mfcc", "best", "evaluate"}
    for stage in yaml.load(project / "dvc.yaml")["stages"].values():
        for path in stage.get("do", stage).get("deps", []):
            if path.startswith("data/installed/"):
                assert (project / path.replace("${item}", "mfcc")).is_file()
