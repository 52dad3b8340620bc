"""Fit, combine and calibrate the heads of `best`."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.best:
        leave_empty("checkpoints/best", "predictions/best.parquet", "predictions/dev/best.parquet")
        return
    from ser.training.best import train_best

    train_best(DATA, params.best.adapt)


if __name__ == "__main__":
    run(main)
