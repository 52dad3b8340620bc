"""Find the corpus and list its clips."""

from ser.core import layout
from ser.core.params import Params
from ser.corpora.settings import CorpusSettings
from ser.ingestion.ingest import fetch

from . import run


def main(params: Params) -> None:
    fetch(params.get("corpus", CorpusSettings), layout.DATA)


if __name__ == "__main__":
    run(main)
