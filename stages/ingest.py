"""Decode every clip once and write the manifest."""

from ser.ingest import ingest
from ser.settings import Params

from . import DATA, run


def main(params: Params) -> None:
    outputs = DATA / "manifest.parquet", DATA / "audio.parquet"
    ingest(params.corpus, DATA / "listings", *outputs, params.folds.scheme == "speaker")


if __name__ == "__main__":
    run(main)
