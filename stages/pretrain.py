"""Pretrain a branch for each group as an autoencoder."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.fusion:
        leave_empty("checkpoints/pretrain", "curves/pretrain.csv")
        return
    from ser.training.pretrain import pretrain

    pretrain(DATA, params.branches, params.pretrain, params.seed)


if __name__ == "__main__":
    run(main)
