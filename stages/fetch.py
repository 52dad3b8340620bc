"""Find the corpus and list its clips."""

from ser.ingest import fetch
from ser.settings import Params, Source

from . import DATA, run


def main(params: Params) -> None:
    corpus = params.corpus
    source = Source(corpus.name, corpus.path, corpus.labels, corpus.pattern, corpus.columns)
    fetch(source, DATA / "listings" / "corpus.parquet")


if __name__ == "__main__":
    run(main)
