"""List the clips of the corpus in `corpus.more` that this stage is named for."""

import os

from ser.core import layout
from ser.core.params import Params
from ser.corpora.settings import Source
from ser.ingestion.ingest import fetch

from . import run


def main(params: Params) -> None:
    key = os.environ["DVC_STAGE"].partition("@")[2]  # So that no shell reads it.
    fetch(params.get("corpus.more", dict[str, Source])[key], layout.DATA, key)


if __name__ == "__main__":
    run(main)
