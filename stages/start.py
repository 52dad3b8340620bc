"""Take the weights of the bundle that `best` starts from, if it never heard these recordings."""

from ser.bundle.settings import start_name
from ser.core import layout
from ser.core.params import Params

from . import run, skip


def main(params: Params) -> None:
    if not (name := start_name(params)):
        skip("start")
        return
    from ser.bundle.start import write_start
    from ser.features.registry import listed_groups

    write_start(layout.DATA, name, listed_groups("best.groups", params))


if __name__ == "__main__":
    run(main)
