"""Finds a corpus on this machine, or else downloads or generates it."""

import os
import shutil
import sys
import zipfile
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

from ser.core.cache import cache_root
from ser.core.code import code_digest
from ser.core.files import made_once
from ser.corpora.base import Download
from ser.corpora.registry import CORPORA
from ser.corpora.settings import Source
from ser.errors import SerError, listed
from ser.ingestion.listing import list_corpus

TIMEOUT_SECONDS = (5, 30)  # to connect, and between bytes
# Zenodo refuses the default of an HTTP library.
USER_AGENT = "ser (speech emotion recognition; corpus download)"


def resolve(source: Source, key: str = "") -> Source:
    """An empty entry of `corpus.more` means the corpus that its key names."""
    is_labelled = source.labels or source.pattern
    if source.name == "custom" and not (source.path or is_labelled) and key in CORPORA.names():
        return replace(source, name=key)
    if source.name != "custom" and is_labelled:
        raise SerError(
            f"{source.name} has its own labels, so it takes no label table or pattern. "
            "For your own recordings, set corpus.name to custom."
        )
    return source


def locate(source: Source) -> Path:
    """The folder of a resolved source."""
    if given := source.path or (source.labels and Path(source.labels).parent):
        folder = Path(given).expanduser()
        if not folder.is_dir():
            raise SerError(f"{folder} is not a folder. Give the folder that holds the recordings.")
        return folder
    if source.name == "custom":
        raise SerError("Set corpus.path to the folder of your recordings.")
    cached = cache_root() / "corpora" / source.name
    if generate := CORPORA[source.name].generate:
        digest = code_digest(CORPORA.module(source.name))
        return made_once(cached.with_name(f"{source.name}-{digest[:16]}"), generate)
    copies = os.environ.get("SER_CORPORA")
    if copies and (copy := Path(copies, source.name).expanduser()).is_dir():
        return copy
    return cached if cached.is_dir() else _downloaded(source, cached)


def _downloaded(source: Source, folder: Path) -> Path:
    from requests import ConnectionError, Timeout

    corpus = CORPORA[source.name]
    failures = []
    for download in corpus.downloads:
        try:
            return made_once(folder, partial(_unpack, download, source))
        except (ConnectionError, Timeout):
            failures.append(f"{download.url}: no connection, or it broke")
        except (OSError, ValueError, zipfile.BadZipFile, zlib.error, SerError) as error:
            failures.append(f"{download.url}: {error}")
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
