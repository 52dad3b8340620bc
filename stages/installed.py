"""Before any other stage: check the parameters, protect the user's files, take fingerprints."""

from pathlib import Path

from ser.core import layout
from ser.core.params import Params
from ser.project.documents import read_document
from ser.project.fingerprints import write_fingerprints
from ser.project.outputs import refuse_foreign_files
from ser.project.parameters import check_params, foreach_items
from ser.project.pipeline import refuse_outdated

from . import run


def main(params: Params) -> None:
    refuse_outdated(pipeline := read_document(Path("dvc.yaml")))
    check_params(params)
    refuse_foreign_files(Path(), pipeline, foreach_items(params))
    write_fingerprints(__package__, params, layout.DATA / layout.FINGERPRINTS)


if __name__ == "__main__":
    run(main)
