"""A corpus's clips with their ids and file hashes: the same on every machine."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import pandas as pd

from ser.compute.parallel import parallel_map
from ser.core.files import file_digest
from ser.core.tables import Record
from ser.corpora.base import Clip, Corpus, Scan
from ser.corpora.registry import CORPORA
from ser.corpora.settings import Source
from ser.corpora.speaker_table import fill_from_named_table
from ser.errors import SerError, listed
from ser.ingestion.gathering import gather, judged_columns, part_name
from ser.metadata.labels import class_name
from ser.metadata.text import some

COLUMNS = ["id", "path", "start", "end", "speaker", "session", "label", "sha256"]
WHERE_TO_GIVE = {
    "ratings": "Ratings come from the columns of a label table.",
    "attributes": "Attributes come from the label table, a field of corpus.pattern, or a table of "
    "the speakers (corpus.speakers), who must then be known.",
}


def list_corpus(root: Path, source: Source) -> tuple[pd.DataFrame, Record]:
    corpus = CORPORA[source.name]
    scan = corpus.scan(root, source)
    if source.speakers:
        fill_from_named_table(scan, source)
    if source.ratings_only:
        scan.clips = [replace(clip, label="") if clip.label else clip for clip in scan.clips]
    _refuse_absent(corpus, scan, source)
    judged = gather(scan, source.ratings)
    hashes = _hash_files(root, scan)
    if not scan.clips:
        # An account means that files or rows were found, so the layout is not what is wrong.
        is_explained = scan.account and (scan.problems or scan.notes)
        expected = "" if is_explained else f" Expected {corpus.layout}."
        message = f"Found no usable clips of {corpus.title} in {root}.{expected}"
        message += listed(scan.problems + scan.notes)
        raise SerError(_valid_unicode("\n".join([message, *scan.account])))
    differences = [] if source.ratings_only else _differences(corpus, scan.clips, hashes)
    record = {
        "title": corpus.title,
        "licence": corpus.licence,
        "acted": corpus.acted,
        "synthetic": corpus.generate is not None,
        "as_published": not differences,
        "account": [_valid_unicode(line) for line in scan.account],
        "problems": [_valid_unicode(problem) for problem in scan.problems],
        "notes": [_valid_unicode(note) for note in scan.notes + differences],
    }
    judgements = [judged[clip.place] for clip in scan.clips]
    columns, raters = judged_columns(judgements, source.ratings, source.attributes)
    table = _table(scan.clips, hashes).assign(**columns).sort_values("id", ignore_index=True)
    return table, record | ({"raters": raters} if raters else {})


def _refuse_absent(corpus: Corpus, scan: Scan, source: Source) -> None:
    """Each rating and attribute that is asked for must be there for some clip."""
    for kind, asked in (("ratings", source.ratings), ("attributes", source.attributes)):
        pairs = {pair for clip in scan.clips for pair in getattr(clip, kind)} if asked else set()
        given = {name for name, value in pairs if class_name(str(value))}
        if scan.clips and (absent := [name for name in asked if name not in given]):
            others = f"It has {some(sorted(given))}. " if given else ""
            raise SerError(
                f"corpus.{kind} names {some(absent)}, which no clip of {corpus.title} has. "
                f"{others}{WHERE_TO_GIVE[kind]}{listed(scan.account + scan.problems)}"
            )


def _hash_files(root: Path, scan: Scan) -> dict[str, str]:
    def hash_file(path: str) -> str | SerError:
        if path != _valid_unicode(path):
            return SerError(f"{path} has a name that is not valid Unicode. Rename it.")
        try:
            return file_digest(root / path)
        except OSError as error:
            return SerError(f"{path} cannot be read ({error.strerror}).")

    paths = sorted({clip.path for clip in scan.clips})
    results = dict(zip(paths, parallel_map(hash_file, paths), strict=True))
    hashes = {path: result for path, result in results.items() if isinstance(result, str)}
    scan.problems += [str(result) for path, result in results.items() if path not in hashes]
    scan.clips = [clip for clip in scan.clips if clip.path in hashes]
    return hashes


def _differences(corpus: Corpus, clips: list[Clip], hashes: dict[str, str]) -> list[str]:
    counts = Counter(clip.label for clip in clips)
    published = corpus.published_counts
    unequal = [f"{c} {counts[c]} (published {n})" for c, n in published.items() if counts[c] != n]
    if unequal:
        return [
            f"This copy of {corpus.title} has {len(clips):,} clips, and the published corpus "
            f"{sum(published.values()):,}: {', '.join(unequal)}."
        ]
    files = sorted((PurePosixPath(path).name, sha256) for path, sha256 in hashes.items())
    checksums = "".join(f"{sha256}  {name}\n" for name, sha256 in files)
    if corpus.published_digest not in (None, hashlib.sha256(checksums.encode()).hexdigest()):
        return [
            f"This copy of {corpus.title} has the published counts, but not the published files: "
            "some were altered, renamed or converted."
        ]
    return []


def _table(clips: list[Clip], hashes: dict[str, str]) -> pd.DataFrame:
    names = _short_names(list(hashes))
    table = pd.DataFrame(map(vars, clips)).assign(
        id=[names[clip.path] + part_name(clip) for clip in clips],
        session=[clip.session or clip.speaker for clip in clips],
        sha256=[hashes[clip.path] for clip in clips],
    )
    table = table.astype({"start": float, "end": float, "channel": float})
    return table[[*COLUMNS, "channel"] if table["channel"].any() else COLUMNS]


def _short_names(paths: list[str]) -> dict[str, str]:
    """Each file's stem where that is unique, else its path, with its extension if need be."""
    options = {}
    for path in paths:
        pure = PurePosixPath(normalize("NFC", path))
        options[path] = dict.fromkeys([pure.stem, str(pure.with_suffix("")), str(pure)])
    uses = Counter(name for names in options.values() for name in names)
    return {
        path: next((name for name in names if uses[name] == 1), path)
        for path, names in options.items()
    }


def _valid_unicode(text: str) -> str:
    return text.encode(errors="replace").decode()
