"""Score every system's held-out predictions the same way."""

from ser.evaluation.outputs import evaluate
from ser.settings import Params
from ser.training.resuming import forget_finished

from . import DATA, METRICS, run


def main(params: Params) -> None:
    evaluate(DATA, params.systems.running(), METRICS)
    forget_finished(DATA)  # By now DVC holds every fit.


if __name__ == "__main__":
    run(main)
