"""A file or parameter that a stage uses but does not declare would give stale results."""

import ast
import re
import subprocess

import pytest
from ruamel.yaml import YAML

from scripts.deps import code_of, fingerprints_of, with_deps
from ser.code import ROOT, source_files
from ser.project.creation import DEFAULTS
from ser.project.documents import read_document
from ser.project.outputs import dvc_rules
from tests.declared import params_of

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
STAGES = {name: entry.get("do", entry) for name, entry in STAGES.items()}


@pytest.mark.parametrize("name", STAGES)
def test_declared_code_equals_what_the_stage_imports(name):
    declared = [path for path in STAGES[name]["deps"] if path.startswith(("ser/", "stages/"))]
    assert sorted(declared) == sorted(code_of(name)), "Run `make deps`."
    assert set(fingerprints_of(name)) <= set(STAGES[name]["deps"]), "Run `make deps`."


def test_make_deps_restores_a_stages_code_and_keeps_its_data():
    pipeline = with_deps((ROOT / "dvc.yaml").read_text(encoding="utf-8"))
    outdated = pipeline.replace("ser/errors.py", "ser/gone.py")
    assert with_deps(outdated.replace("data/installed/split.txt,", "")) == pipeline


def test_the_checkout_hides_other_files_in_its_outputs_from_dvc():
    rules = dvc_rules(read_document(ROOT / "dvc.yaml"))
    assert "\n".join(rules) in (ROOT / ".dvcignore").read_text(), "Run `make deps`."


def test_the_shipped_defaults_are_the_checkouts():
    """An experiment may have changed the working copy."""
    committed = subprocess.run(["git", "show", "HEAD:params.yaml"], cwd=ROOT, capture_output=True)
    copies = [committed.stdout, (ROOT / "params.yaml").read_bytes()]
    assert DEFAULTS.read_bytes() in copies, f"Copy params.yaml to {DEFAULTS}."


@pytest.mark.parametrize("name", STAGES)
def test_declared_parameters_equal_what_the_stage_reads(name):
    assert set(STAGES[name]["params"]) == params_of(name)


def test_every_stage_file_is_in_the_pipeline():
    files = {path.stem for path in (ROOT / "stages").glob("[a-z]*.py")}
    assert files == set(STAGES)
    assert all(stage["cmd"].split()[2] == f"stages.{name}" for name, stage in STAGES.items())


def test_imports_inside_functions_count():
    assert ROOT / "ser/features/whisper_encoder.py" in source_files("ser.features.whisper")
    assert ROOT / "ser/prediction/model.py" not in source_files("ser")


def test_no_stage_reads_the_parameter_file_behind_dvcs_back():
    used = source_files(*(f"stages.{name}" for name in STAGES)) - {ROOT / "stages/__init__.py"}
    for path in used:
        texts = (n.value for n in ast.walk(ast.parse(path.read_bytes())) if type(n) is ast.Constant)
        assert "params.yaml" not in texts, path


def test_the_lock_holds_no_absolute_path():
    assert not re.search(r"(path|cmd|file|labels): ['\"]?/", (ROOT / "dvc.lock").read_text())
