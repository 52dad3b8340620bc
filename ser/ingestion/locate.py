"""Finds a corpus on this machine, or else downloads or generates it."""

import os
import shutil
import sys
import zipfile
import zlib
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

from ser.core.cache import cache_root
from ser.core.code import code_digest
from ser.core.files import made_once
from ser.core.layout import UNSET_PATH
from ser.corpora import synthetic
from ser.corpora.base import Download
from ser.corpora.registry import CORPORA
from ser.corpora.settings import Source
from ser.errors import SerError, listed
from ser.ingestion.listing import list_corpus

TIMEOUT_SECONDS = (5, 30)  # to connect, and between bytes
# Zenodo refuses the default of an HTTP library.
USER_AGENT = "ser (speech emotion recognition; corpus download)"


def resolve(source: Source, key: str = "") -> Source:
    """The source with unset values as None. A bare `corpus.more` entry means its key's corpus."""
    path, labels, pattern = (
        None if value in ("", UNSET_PATH) else value
        for value in (source.path, source.labels, source.pattern)
    )
    # A CorpusSettings comes back as a plain Source.
    given = {field.name: getattr(source, field.name) for field in fields(Source)}
    source = replace(Source(**given), path=path, labels=labels, pattern=pattern)
    if source.name == "custom" and not (path or labels or pattern) and key in CORPORA.names():
        return replace(source, name=key)
    if source.name != "custom" and (labels or pattern):
        raise SerError(
            f"{source.name} has its own labels, so it takes no label table or pattern. "
            "For your own recordings, set corpus.name to custom."
        )
    return source


def locate(source: Source) -> Path:
    """The folder of a resolved source."""
    if source.path:
        return _existing(Path(source.path).expanduser())
    if source.name == "custom":
        if not source.labels:
            raise SerError("Set corpus.path to the folder of your recordings.")
        return _existing(Path(source.labels).expanduser().parent)
    if source.name == "synthetic":
        return _generated()
    copies = os.environ.get("SER_CORPORA")
    if copies and (copy := Path(copies, source.name).expanduser()).is_dir():
        return copy
    return _downloaded(source)


def _existing(folder: Path) -> Path:
    if not folder.is_dir():
        raise SerError(f"{folder} is not a folder. Give the folder that holds the recordings.")
    return folder


def _generated() -> Path:
    folder = cache_root() / "corpora" / f"synthetic-{code_digest(synthetic.__name__)[:16]}"
    return made_once(folder, synthetic.generate)


def _downloaded(source: Source) -> Path:
    corpus = CORPORA[source.name]
    folder = cache_root() / "corpora" / source.name
    if folder.is_dir():
        return folder
    failures = []
    for download in corpus.downloads:
        try:
            return made_once(folder, partial(_unpack, download, source))
        except (OSError, ValueError, zipfile.BadZipFile, zlib.error, SerError) as error:
            failures.append(f"{download.url}: {_reason(error)}")
    cause = "its download failed" if failures else "its licence allows no download"
    raise SerError(
        f"{corpus.title} is not on this machine, and {cause}.{listed(failures)}\n"
        f"Set corpus.path to your copy ({corpus.layout}), or put it in "
        f"$SER_CORPORA/{source.name}.\nTo try ser with no corpus, run `make demo`."
    )


def _unpack(download: Download, source: Source, folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    print(f"Downloading {download.url}", file=sys.stderr)
    downloader = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS, headers={"User-Agent": USER_AGENT}
    )
    archive = pooch.retrieve(
        download.url, download.checksum, "archive.zip", folder.parent, downloader=downloader
    )
    shutil.unpack_archive(archive, folder)
    _, record = list_corpus(folder, source)
    if not record["as_published"]:
        raise SerError(record["notes"][-1])


def _reason(error: Exception) -> str:
    from requests import ConnectionError, Timeout

    return (
        "no connection, or it broke" if isinstance(error, ConnectionError | Timeout) else str(error)
    )
