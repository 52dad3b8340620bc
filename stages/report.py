"""Write the report page."""

from ser.report import write_report
from ser.settings import Params

from . import DATA, METRICS, run


def main(params: Params) -> None:
    write_report(DATA, params.systems.running(), METRICS / "report.html")


if __name__ == "__main__":
    run(main)
