"""Search, fit and calibrate the classifier on the fused representation."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.fusion:
        leave_empty(
            "checkpoints/svm", "predictions/fusion.parquet", "predictions/dev/fusion.parquet"
        )
        return
    from ser.training.fusion import Chain, classify

    chain = Chain(params.finetune, params.fusion, params.svm, params.model.dropout, params.seed)
    classify(DATA, chain)


if __name__ == "__main__":
    run(main)
