"""Bundle one system, as fitted on all clips."""

from ser.export import export
from ser.settings import Params

from . import DATA, METRICS, run


def main(params: Params) -> None:
    export(DATA, METRICS / "summary.json", params.export.system, DATA / "model")


if __name__ == "__main__":
    run(main)
