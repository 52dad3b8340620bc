"""List the clips of the corpus in `corpus.more` that this stage is named for."""

import os

from ser.ingest import fetch
from ser.settings import Params

from . import DATA, run


def main(params: Params) -> None:
    key = os.environ["DVC_STAGE"].partition("@")[2]  # So that no shell reads it.
    fetch(params.corpus.more[key], DATA / "listings" / f"more-{key}.parquet")


if __name__ == "__main__":
    run(main)
