"""Write the report page."""

from ser.core import layout
from ser.core.params import Params
from ser.report.page import write_report

from . import run


def main(params: Params) -> None:
    write_report(layout.DATA, params.running(), layout.REPORT)


if __name__ == "__main__":
    run(main)
