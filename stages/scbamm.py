"""Train SCBAMM on frames."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.scbamm:
        leave_empty(
            "checkpoints/scbamm",
            "curves/scbamm.csv",
            "predictions/scbamm.parquet",
            "predictions/dev/scbamm.parquet",
            "views/attention.parquet",
        )
        return
    from ser.training.scbamm import train_scbamm

    train_scbamm(DATA, params.scbamm, params.model.dropout, params.seed)


if __name__ == "__main__":
    run(main)
