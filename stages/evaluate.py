"""Score every system's held-out predictions the same way."""

from ser.core import layout
from ser.core.params import Params
from ser.crossval.resuming import forget_finished
from ser.evaluation.outputs import evaluate

from . import run


def main(params: Params) -> None:
    evaluate(layout.DATA, params.running(), layout.METRICS)
    forget_finished(layout.DATA)  # By now DVC holds every fit.


if __name__ == "__main__":
    run(main)
