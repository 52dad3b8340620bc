"""The commands of dvc.yaml. Each reads its parameters and calls `ser`."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ser.compute.startup import tune_process
from ser.core.layout import SWITCHED_OFF
from ser.core.params import Params
from ser.errors import SerError, messages_only

tune_process()


def run(stage: Callable[[Params], None]) -> None:
    with messages_only():
        try:
            # DVC writes 1e-05, which only a YAML 1.2 reader takes for a number.
            values = YAML(typ="safe", pure=True).load(Path("params.yaml"))
        except YAMLError as error:
            raise SerError(f"params.yaml is not valid YAML: {error}") from error
        stage(Params(values))


def declared(name: str) -> dict[str, Any]:
    """A stage's entry in dvc.yaml."""
    return YAML(typ="safe").load(Path("dvc.yaml"))["stages"][name]


def skip(name: str) -> None:
    """DVC wants every output of a switched-off stage too, and warns of any that is empty."""
    for entry in declared(name)["outs"]:
        output = Path(entry if isinstance(entry, str) else next(iter(entry)))
        file = output if output.suffix else output / SWITCHED_OFF
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix == ".parquet":
            shutil.copyfile(Path(__file__).with_name("no_rows.parquet"), file)
        else:
            file.write_bytes(b"This stage is switched off.\n")
