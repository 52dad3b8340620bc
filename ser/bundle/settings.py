"""The parameters that name a system to bundle, or a bundle to start from."""

from dataclasses import dataclass

from ser.core.params import Params
from ser.core.settings import Name, Settings, setting


@dataclass(frozen=True)
class ExportSettings(Settings):
    system: Name = setting(description="any system that runs")


DEFAULTS = {"export": ExportSettings(system="best")}


def start_name(params: Params) -> str | None:
    """The bundle that `best` starts from, if it runs and has one."""
    name = params.runs("best") and params.path("best.start_from")
    return str(name) if name and str(name).lower() != "none" else None
