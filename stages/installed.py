"""Before any other stage: protect the user's files, and fingerprint what each stage runs."""

from pathlib import Path

from ser.project.fingerprints import write_fingerprints
from ser.project.outputs import refuse_foreign_files
from ser.settings import Params

from . import DATA, run


def main(params: Params) -> None:
    refuse_foreign_files(Path(), [*params.features.groups, *params.corpus.more])
    whisper_frames = params.systems.scbamm and params.scbamm.input == "whisper"
    groups_of = {
        "extract": (),  # Each group has a fingerprint of its own.
        "extract_frames": ("whisper",) if whisper_frames else (),
        "extract_copies": params.best.groups if params.systems.best else (),
        "unlabelled": params.features.groups if params.pretrain.unlabelled else (),
    }
    write_fingerprints(__package__, params.features, groups_of, DATA / "installed")


if __name__ == "__main__":
    run(main)
