"""One module for each stage of dvc.yaml: read the parameters, call `ser`."""

from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from ser.errors import SerError, messages_only
from ser.settings import Params
from ser.startup import tune_process
from ser.validation import parse_params

DATA = Path("data")
METRICS = Path("metrics")

tune_process()


def run(stage: Callable[[Params], None]) -> None:
    with messages_only():
        try:
            # DVC writes 1e-05, which only a YAML 1.2 reader takes for a number.
            raw = YAML(typ="safe", pure=True).load(Path("params.yaml"))
        except YAMLError as error:
            raise SerError(f"params.yaml is not valid YAML: {error}") from error
        stage(parse_params(raw))


def leave_empty(*outputs: str) -> None:
    """DVC wants every output, also of a system that is switched off."""
    for output in map(DATA.joinpath, outputs):
        # DVC warns of an empty folder each time that it looks at one.
        file = output if output.suffix else output / "none"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"")
