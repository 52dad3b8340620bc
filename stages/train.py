"""Run one stage of a system on every fold: `train SYSTEM [STAGE]`."""

import sys

from ser.core import layout
from ser.core.params import Params

from . import run, skip


def main(params: Params) -> None:
    system, stage = sys.argv[1], sys.argv[-1]
    if not params.runs(system):
        skip(stage)
        return
    from ser.systems import SYSTEMS

    if SYSTEMS[system].can_learn(layout.DATA):
        SYSTEMS[system].train(stage, layout.DATA, params)
        return
    if stage == SYSTEMS[system].stages[-1]:
        print(f"{system} is left out: it needs classes, and the corpus has only ratings.")
    skip(stage)


if __name__ == "__main__":
    run(main)
