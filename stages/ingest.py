"""Decode every clip once and write the manifest."""

from ser.core import layout
from ser.core.params import Params
from ser.corpora.settings import CorpusSettings
from ser.ingestion.ingest import ingest

from . import run


def main(params: Params) -> None:
    speaker_folds = params.choice("folds.scheme") == "speaker"
    ingest(params.get("corpus", CorpusSettings), layout.DATA, speaker_folds)


if __name__ == "__main__":
    run(main)
