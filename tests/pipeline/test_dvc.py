"""The checkout's own dvc.yaml under the real DVC, with tiny settings."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from ser.core.code import ROOT
from ser.corpora.synthetic import generate
from tests.browser import check_report
from tests.projects import QUICK_DVC, SYSTEMS, TINY, raw_params, upgraded

NETWORKS = ["finetune", "fusion", "svm", "scbamm"]
AFTERWARDS = ["evaluate", "report", "export"]


class Checkout:
    def __init__(self, folder, quick=False):
        self.folder, self.hooks = folder, [str(QUICK_DVC)] if quick else []

    def run(self, *command, fails=False):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        modules = os.pathsep.join([*self.hooks, *filter(None, [os.environ.get("PYTHONPATH")])])
        # A second worker would import scikit-learn again, for a fit of a few milliseconds.
        own = {"PATH": path, "PYTHONPATH": modules, "SER_WORKERS": "1"}
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | own, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600,
        )  # fmt: skip
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    def stages_run(self, *arguments):
        """Less the two that look for changes every time."""
        self.output = self.run("dvc", *arguments)
        ran = re.findall(r"Running stage '(.+)'", self.output)
        assert ran[0] == "installed" and "fetch" in ran
        return [name for name in ran if name not in ("installed", "fetch")]

    def summary(self):
        return json.loads((self.folder / "metrics" / "summary.json").read_text())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("ser", "stages"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (
        "dvc.yaml",
        ".gitignore",
        ".dvcignore",
        ".dvc/config",
        ".dvc/.gitignore",
        "data/unset",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    generate(clips := tmp_path_factory.mktemp("clips"), 4, 2)
    YAML().dump(raw_params(TINY | {"corpus.path": clips}), folder / "params.yaml")
    checkout = Checkout(folder)
    checkout.run("git", "init", "--quiet")
    checkout.run("git", "config", "user.name", "Test")
    checkout.run("git", "config", "user.email", "test@example.org")
    checkout.first = checkout.stages_run("repro")
    checkout.run("git", "add", "--all")
    checkout.run("git", "commit", "--quiet", "--message", "Run")
    return checkout


@pytest.fixture
def checkout(finished, tmp_path):
    """A copy to change."""
    return Checkout(shutil.copytree(finished.folder, tmp_path / "checkout"), quick=True)


def test_cheap_checks_come_first_and_a_second_run_runs_nothing(finished):
    assert finished.first[:5] == ["check", "ingest", "split", "start", "extract@egemaps"]
    assert finished.stages_run("repro") == []
    assert all(finished.summary()[system]["synthetic"] for system in SYSTEMS)


def test_the_report_and_the_plots_are_drawn(finished):
    finished.run("dvc", "plots", "show")
    assert "confusion.csv" in (finished.folder / "dvc_plots" / "index.html").read_text()
    assert "synthetic" in check_report(finished.folder / "metrics" / "report.html")["text"].lower()


def test_dropout_reruns_only_the_networks_and_going_back_trains_nothing(checkout):
    before = checkout.summary()
    ran = checkout.stages_run("exp", "run", "--name", "wetter", "-S", "model.dropout=0.2")
    assert ran == NETWORKS + AFTERWARDS
    changed = json.loads(checkout.run("dvc", "metrics", "diff", "--json"))
    moved = {name for name in SYSTEMS if checkout.summary()[name] != before[name]}
    assert moved == {"fusion", "scbamm"}
    assert {name.partition(".")[0] for name in changed.get("metrics/headline.json", [])} <= moved
    assert "fusion: " in checkout.run("python", "-m", "ser", "compare", "HEAD", "wetter")

    back = ["-S", "model.dropout=0.1", "-S", "export.system=baseline"]
    assert checkout.stages_run("exp", "run", *back) == ["evaluate", "export"]
    assert checkout.summary() == before
    # A run ends with the scores and the paths.
    last, uar = checkout.output.rpartition("Running stage")[2], before["fusion"]["uar"]
    assert re.search(rf"fusion +{uar:.1%}", last) and ": synthetic. " in last
    assert "Report: metrics/report.html\nModel (baseline): data/model\n" in last


def test_a_wrong_parameter_fails_in_the_first_stage(checkout):
    output = checkout.run("dvc", "exp", "run", "-S", "features.groups=[egemap]", fails=True)
    assert "Did you mean egemaps" in output and "Traceback" not in output
    assert output.count("Running stage") == 1


def test_the_users_files_in_an_output_outlast_an_experiment(checkout):
    """`dvc exp run` starts with a forced checkout, before any stage can object."""
    names = ["data/model/notes.txt", "data/model/old/README.md", "data/copies/egemaps/a.wav"]
    files = [checkout.folder / name for name in names]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    output = checkout.run("dvc", "exp", "run", "-S", "export.system=baseline", fails=True)
    assert all(name in output for name in names) and "Traceback" not in output
    assert all(file.read_text() == "mine" for file in files)


def test_an_upgraded_library_reruns_its_stages_and_the_users_plot_stays(checkout, tmp_path):
    (plot := checkout.folder / "metrics/plots/mine.csv").write_text("mine")
    with upgraded(tmp_path / "site", "jinja2"):
        assert checkout.stages_run("repro") == ["report"]
    checkout.run("dvc", "repro", "--force", "--single-item", "evaluate")
    assert plot.read_text() == "mine"


def test_an_edit_reruns_just_the_stages_that_run_the_file(checkout):
    for name in ("report/charts.py", "bundle/start.py", "cli/predict.py"):
        with (checkout.folder / "ser" / name).open("a") as file:
            file.write("\n")
    assert "modified: ser" in " ".join(checkout.run("dvc", "status").split())
    assert checkout.stages_run("repro")[:2] == ["start", "report"]


def test_a_study_tabulates_experiments(checkout):
    """Each runs in a copy of the checkout, as `--temp` and `--queue` do."""
    checkout.run("python", "-m", "ser", "study", "best", "--only", "best")
    last = (checkout.folder / "metrics" / "study-best.md").read_text().splitlines()[-1]
    _, title, uar, *_ = (cell.strip() for cell in last.split("|"))
    assert title == "best, synthetic"
    assert float(uar) == pytest.approx(100 * checkout.summary()["best"]["uar"], abs=0.06)


def test_a_clone_that_pulls_has_nothing_to_run(finished, tmp_path):
    finished.run("dvc", "remote", "add", "--local", "folder", str(tmp_path / "remote"))
    finished.run("dvc", "push", "--remote", "folder")
    finished.run("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = Checkout(tmp_path / "clone", quick=True)
    clone.run("dvc", "remote", "add", "--default", "folder", str(tmp_path / "remote"))
    clone.run("dvc", "pull")
    assert clone.stages_run("repro") == []
