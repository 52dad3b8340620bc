"""Fine-tune the branches through one shared classification layer."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.fusion:
        leave_empty("checkpoints/finetune", "curves/finetune.csv")
        return
    from ser.training.fusion import finetune

    finetune(DATA, params.finetune, params.model.dropout, params.seed)


if __name__ == "__main__":
    run(main)
