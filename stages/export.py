"""Bundle one system, as fitted on all clips."""

from ser.bundle.export import export
from ser.bundle.settings import ExportSettings
from ser.core import layout
from ser.core.params import Params

from . import run


def main(params: Params) -> None:
    system = params.get("export", ExportSettings).system
    export(layout.DATA, layout.SUMMARY, system, layout.DATA / layout.MODEL)


if __name__ == "__main__":
    run(main)
