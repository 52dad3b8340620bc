"""The parameters under `export`."""

from dataclasses import dataclass

from ser.core.settings import Name, Settings, setting


@dataclass(frozen=True)
class ExportSettings(Settings):
    system: Name = setting(description="any system that runs")


DEFAULTS = {"export": ExportSettings(system="best")}
