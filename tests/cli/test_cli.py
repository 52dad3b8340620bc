import subprocess
import sys
import tomllib
from importlib.util import find_spec

import pytest
from typer.testing import CliRunner

from ser.cli import app
from ser.core.code import ROOT


def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"ser {version}\n")


def test_the_help_lists_a_command_for_each_file():
    listed = CliRunner().invoke(app, []).output.partition("Commands:\n")[2]
    files = {path.stem for path in (ROOT / "ser" / "cli").glob("*.py")} - {"__init__"}
    assert {line.split()[0] for line in listed.splitlines()} == files


@pytest.mark.skipif(not find_spec("triton"), reason="needs torch's CUDA build in full")
def test_a_command_that_loaded_triton_ends_quietly():
    script = "from ser.compute.startup import tune_process; tune_process(); import triton"
    assert not subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT)
