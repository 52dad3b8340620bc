"""Extract the groups from the unlabelled audio that the user names for SHLA, if any."""

from pathlib import Path

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if params.pretrain.unlabelled is None:
        leave_empty("unlabelled_features")
        return
    from ser.training.unlabelled import extract_unlabelled

    folder = Path(params.pretrain.unlabelled)
    extract_unlabelled(folder, params.features, params.audio, DATA / "unlabelled_features")


if __name__ == "__main__":
    run(main)
