"""Train the fusion network on the branches' outputs."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.fusion:
        leave_empty("checkpoints/fusion", "curves/fusion.csv", "views/fusion.parquet")
        return
    from ser.training.fusion import fuse
    from ser.training.fusion_view import write_fusion_view

    fuse(DATA, params.fusion, params.model.dropout, params.seed)
    write_fusion_view(DATA)


if __name__ == "__main__":
    run(main)
