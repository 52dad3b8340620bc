import hashlib
import zipfile
from dataclasses import replace
from urllib.parse import urlparse

import pandas as pd
import pytest

from ser.core import layout
from ser.core.tables import read_table
from ser.corpora import nemo
from ser.corpora.base import Download
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.ingest import fetch
from tests.made_weights import served

SAMPLES = {"EB0_anger_1.wav": b"one", "WR0_surprised_64.wav": b"two"}


def listing(folder, path=None):
    fetch(Source("nemo", path), folder)
    return read_table(folder / layout.listing())


def test_real_nemo_is_as_published_and_agrees_with_its_own_table(real_corpus, tmp_path):
    clips, record = listing(tmp_path, str(real_corpus("nemo")))
    assert (len(clips), clips["speaker"].nunique(), record["notes"]) == (4481, 9, [])
    table = pd.read_csv(real_corpus("nemo") / "data.tsv", sep="\t")
    labels = table["emotion"].replace("surprised", "surprise")
    rows = zip("samples/" + table["file_id"], table["speaker_id"].str.strip(), labels, strict=True)
    assert set(clips[["path", "speaker", "label"]].itertuples(index=False)) == set(rows)


def test_githubs_archive_is_kept_only_if_it_holds_the_published_files(tmp_path, monkeypatch):
    place = urlparse(nemo.CORPUS.downloads[0].url).path
    (archive := tmp_path / f"served{place}").parent.mkdir(parents=True)

    def publish(samples):
        with zipfile.ZipFile(archive, "w") as opened:
            opened.writestr(f"nEMO-{archive.stem}/data.tsv", "file_id\temotion\n")
            for name, content in samples.items():
                opened.writestr(f"nEMO-{archive.stem}/samples/{name}", content)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SER_CORPORA", raising=False)
    sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {n}\n" for n, data in SAMPLES.items())
    with served(tmp_path / "served") as address:
        small = replace(
            nemo.CORPUS,
            published_counts={"anger": 1, "surprise": 1},
            published_digest=hashlib.sha256(sums.encode()).hexdigest(),
            downloads=(Download(address + place),),
        )
        monkeypatch.setattr(nemo, "CORPUS", small)
        publish(SAMPLES | {"EB0_anger_1.wav": b"altered"})
        with pytest.raises(SerError, match=r"(?s)not the published files.*SER_CORPORA/nemo"):
            listing(tmp_path)
        publish(SAMPLES)
        clips, _ = listing(tmp_path)
    assert clips[["speaker", "label"]].to_numpy().tolist() == [
        ["EB0", "anger"],
        ["WR0", "surprise"],
    ]
