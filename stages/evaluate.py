"""Score every system's held-out predictions the same way."""

from ser.evaluation import evaluate
from ser.settings import Params

from . import DATA, METRICS, run


def main(params: Params) -> None:
    evaluate(DATA, params.systems.running(), METRICS)


if __name__ == "__main__":
    run(main)
