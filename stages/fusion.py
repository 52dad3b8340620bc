"""Train the fusion network on the branches' outputs."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.fusion:
        leave_empty("checkpoints/fusion", "curves/fusion.csv", "views/fusion.parquet")
        return
    from ser.training.fusion import fuse

    fuse(DATA, params.fusion, params.model.dropout, params.seed)


if __name__ == "__main__":
    run(main)
