"""Write the report page."""

from ser.core import layout
from ser.core.params import Params
from ser.report.page import write_report

from . import declared, run


def main(params: Params) -> None:
    # The page lists just the parameters that make it rerun. Others could be out of date.
    names = [name for name in declared("report")["params"] if isinstance(name, str)]
    listed = {name: params.raw(name) for name in names}
    write_report(layout.DATA, params.running(), layout.REPORT, listed)


if __name__ == "__main__":
    run(main)
