"""A file or parameter that a stage uses but does not declare would give stale results."""

import ast
import re
import subprocess

import pytest
from ruamel.yaml import YAML

from scripts.deps import ignore_rules, with_deps
from ser.core.code import ROOT, source_files
from ser.corpora.synthetic import generate
from ser.project.fingerprints import REGISTRIES, stage_files, stage_names
from ser.project.parameters import default_params
from tests.projects import STAGES, Project

PIPELINE = (ROOT / "dvc.yaml").read_text(encoding="utf-8")


def test_the_dependencies_are_those_that_make_deps_writes():
    assert with_deps(PIPELINE) == PIPELINE, "Run `make deps`."


def test_make_deps_restores_a_stages_fingerprint_and_keeps_its_data():
    assert with_deps(PIPELINE.replace("data/installed/split.txt", "ser/splits")) == PIPELINE


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("ser/corpora/emodb.py", {"fetch", "fetch_more", "ingest"}),
        ("ser/systems/scbamm/model.py", {"scbamm", "export"}),
        ("ser/systems/best/settings.py", {"best", "export"}),
    ],
)
def test_a_reader_or_a_system_is_in_no_extraction_and_no_other_system(file, stages):
    used = {registry: registry.built_in() for registry in REGISTRIES}
    names = stage_names("stages")
    assert {name for name in names if ROOT / file in stage_files("stages", name, used)} == stages


def test_the_checkout_hides_other_files_in_its_outputs_from_dvc():
    assert "\n".join(ignore_rules()) in (ROOT / ".dvcignore").read_text(), "Run `make deps`."


def test_the_checkouts_parameters_are_the_defaults():
    """An experiment may have changed the working copy."""
    committed = subprocess.run(["git", "show", "HEAD:params.yaml"], cwd=ROOT, capture_output=True)
    copies = [committed.stdout, (ROOT / "params.yaml").read_bytes()]
    assert default_params() in [YAML(typ="safe").load(copy) for copy in copies]


def test_each_stage_reads_all_its_parameters_and_no_other(tmp_path):
    """`Project` fails on any that is not declared."""
    generate(tmp_path / "audio", 4, 1)
    changes = {"corpus.path": tmp_path / "audio", "pretrain.unlabelled": tmp_path / "audio/anger"}
    unread = Project(tmp_path, changes).run(skip=()).unread
    # These count only where scbamm.input names them.
    encoders = {"features.whisper", "features.encoder"}
    start = {"best.groups", "features"}  # And these only where there is a start.
    assert {k: v for k, v in unread.items() if v} == {"extract_frames": encoders, "start": start}


def test_every_stage_is_in_the_pipeline():
    assert {"installed", *stage_names("stages")} == set(STAGES)


def test_imports_inside_functions_count():
    assert ROOT / "ser/features/whisper_encoder.py" in source_files("ser.features.whisper")
    assert ROOT / "ser/prediction/model.py" not in source_files("ser")


def test_no_stage_reads_the_parameter_file_behind_dvcs_back():
    used = set().union(*(stage_files("stages", name, {}) for name in stage_names("stages")))
    for path in used - {ROOT / "stages/__init__.py"}:
        if path.suffix == ".py":
            nodes = ast.walk(ast.parse(path.read_bytes()))
            assert "params.yaml" not in (n.value for n in nodes if type(n) is ast.Constant), path


def test_the_lock_holds_no_absolute_path():
    assert not re.search(r"(path|cmd|file|labels): ['\"]?/", (ROOT / "dvc.lock").read_text())
