"""Give each clip the fold that tests it."""

from typing import Any

from ser.core import layout
from ser.core.params import Params
from ser.core.tables import read_table, write_table
from ser.errors import SerError
from ser.metadata.manifest import classes_of
from ser.splits.folds import assign
from ser.splits.settings import FoldSettings

from . import run


def main(params: Params) -> None:
    manifest, record = read_table(layout.DATA / layout.MANIFEST)
    if params.get("best.adapt", bool) and (manifest["speaker"] == "").any():
        raise SerError("best.adapt needs to know who speaks each clip. Give speakers, or unset it.")
    if params.get("best.adapt", bool) and not classes_of(manifest):
        raise SerError("best.adapt needs classes, and this corpus has only ratings. Unset it.")
    columns = params.get("corpus.columns", dict[str, Any])
    folds = assign(manifest, record, params.get("folds", FoldSettings), params.seed, columns)
    write_table(layout.DATA / layout.FOLDS, *folds)


if __name__ == "__main__":
    run(main)
