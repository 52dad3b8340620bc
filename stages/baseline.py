"""Fit a linear SVM on the concatenated groups."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.baseline:
        leave_empty(
            "checkpoints/baseline",
            "predictions/baseline.parquet",
            "predictions/dev/baseline.parquet",
        )
        return
    from ser.training.baseline import train_baseline

    train_baseline(DATA, params.baseline, params.seed)


if __name__ == "__main__":
    run(main)
