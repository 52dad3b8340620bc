"""Find the corpus and list its clips."""

from ser.ingest import fetch
from ser.settings import Params, Source

from . import DATA, run


def main(params: Params) -> None:
    source = Source(
        params.corpus.name, params.corpus.path, params.corpus.labels, params.corpus.pattern
    )
    fetch(source, DATA / "listings" / "corpus.parquet")


if __name__ == "__main__":
    run(main)
