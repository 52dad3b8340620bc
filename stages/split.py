"""Give each clip the fold that tests it."""

from ser.errors import SerError
from ser.settings import Params
from ser.splits.folds import assign
from ser.tables import read_table, write_table

from . import DATA, run


def main(params: Params) -> None:
    manifest, record = read_table(DATA / "manifest.parquet")
    if params.best.adapt and (manifest["speaker"] == "").any():
        raise SerError("best.adapt needs to know who speaks each clip. Give speakers, or unset it.")
    folds = assign(manifest, record, params.folds, params.seed, params.corpus.columns)
    write_table(DATA / "folds.parquet", *folds)


if __name__ == "__main__":
    run(main)
