"""`make setup`, in a folder whose lock cannot be installed, so that nothing is downloaded."""

import os
import shutil
import subprocess
import sys

import pytest

from ser.core.code import ROOT


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in (".python-version", "Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("requirements.lock", "requirements-dev.lock"):
        (tmp_path / name).write_text("uv==no version\n")
    return tmp_path


def failed_setup(checkout, python=sys.executable):
    environment = os.environ | {"PIP_NO_INDEX": "1", "MAKEFLAGS": ""}
    command = ["make", "setup", f"PYTHON={python}"]
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    assert done.returncode
    return done.stderr


@pytest.mark.parametrize("version", [(3, 13, 9), (3, 15, 0)])
def test_a_wrong_python_is_refused_before_anything_is_made(checkout, version):
    (checkout / "sitecustomize.py").write_text(f"import sys; sys.version_info = {version}")
    python = checkout / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{checkout}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    assert "needs Python 3.14" in failed_setup(checkout, python)
    assert not (checkout / ".venv").exists()


def test_a_broken_environment_of_makes_is_replaced_and_a_failed_one_is_not_kept(checkout):
    (checkout / ".venv/bin").mkdir(parents=True)
    (checkout / ".venv/bin/python").symlink_to("/uninstalled/python")
    (checkout / ".venv/.ready").touch()
    assert "Could not set up" in failed_setup(checkout)
    assert not (checkout / ".venv").exists()


def test_a_folder_that_make_did_not_make_stays(checkout):
    (checkout / ".venv").mkdir()
    (checkout / ".venv/mine").touch()
    assert "Move or delete it" in failed_setup(checkout)
    assert [path.name for path in (checkout / ".venv").iterdir()] == ["mine"]
