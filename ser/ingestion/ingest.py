"""From corpora on disk to one validated manifest and one table of decoded audio."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ser.audio.decoding import RATE
from ser.core import layout
from ser.core.tables import Record, read_table, write_sequences, write_table
from ser.corpora.settings import CorpusSettings, Source
from ser.errors import SerError, listed
from ser.ingestion.clips import measure, signals
from ser.ingestion.consensus import Agreement, settle
from ser.ingestion.listing import list_corpus
from ser.ingestion.locate import locate, resolve
from ser.ingestion.pooling import check_scales, spell_attributes
from ser.metadata.manifest import (
    classes_of,
    concerns,
    few_without_speaker,
    manifest_of,
    validate,
)
from ser.metadata.speakers import pooled_namesakes
from ser.metadata.text import some
from ser.splits.groups import joined_sessions
from ser.splits.twins import find_recordings, twin_notes


@dataclass(frozen=True)
class Listing:
    key: str
    root: Path
    clips: pd.DataFrame
    record: Record


@dataclass(frozen=True)
class Survey:
    """The usable clips in manifest order, and what is wrong with the rest."""

    clips: pd.DataFrame
    problems: list[str]
    notes: list[str]
    left_out: list[str] = field(default_factory=list)
    namesakes: dict[str, str] = field(default_factory=dict)
    agreement: Agreement = field(default_factory=dict)
    label_notes: list[str] = field(default_factory=list)
    """Those `notes` that say how the labels were read, and so also bear on scoring a model."""


def fetch(source: Source, data: Path, key: str = "") -> None:
    """List the corpus, or the one that has this key in `corpus.more`."""
    listing = list_source(source, key)
    for line in listing.record["account"]:
        print(line, file=sys.stderr)
    write_table(data / layout.listing(key), listing.clips, listing.record)


def ingest(corpus: CorpusSettings, data: Path, speaker_folds: bool) -> None:
    """A clip with no speaker may be a held-out speaker's, so `speaker_folds` leaves a few out."""
    pool = []
    for key, given in {"": corpus, **corpus.more}.items():
        source, listing = resolve(given, key), read_table(data / layout.listing(key))
        pool.append(Listing(key or source.name, locate(source), *listing))
    found = survey(pool, corpus.classes, speaker_folds)
    refuse_bad_clips(found, corpus.skip_bad)
    validate(found.clips)
    for heading, lines in (("Skipped", found.problems), ("Note", found.notes)):
        sys.stderr.writelines(f"{heading}: {line}\n" for line in lines)
    about_audio = {"rate": RATE, "classes": bool(classes_of(found.clips))}
    write_sequences(data / layout.AUDIO, signals(found.clips), about_audio)
    write_table(data / layout.MANIFEST, manifest_of(found.clips), _record(pool, found))


def refuse_bad_clips(found: Survey, skip_bad: bool) -> None:
    if found.problems and not skip_bad:
        raise SerError(
            f"{len(found.problems)} clip(s) cannot be used. Fix them, or set corpus.skip_bad to "
            f"true to go on without them. `ser check` lists them all.{listed(found.problems)}"
        )


def list_source(given: Source, key: str = "") -> Listing:
    """What `fetch` finds, without its table."""
    source = resolve(given, key)
    root = locate(source)
    return Listing(key or source.name, root, *list_corpus(root, source))


def survey(
    pool: list[Listing], classes: Mapping[str, str | None], speaker_folds: bool, detect: bool = True
) -> Survey:
    """Join the listings, map their classes, decode every clip that remains and find the twins."""
    parts, problems, notes = [], [], []
    for listing in pool:
        prefix = f"{listing.key}:" if len(pool) > 1 else ""
        parts.append(_prefixed(listing, prefix))
        problems += [prefix + problem for problem in listing.record["problems"]]
        notes += [f"{prefix} {note}".lstrip() for note in listing.record["notes"]]
    raters = sum((Counter(listing.record.get("raters")) for listing in pool), Counter[str]())
    clips, agreement = settle(pd.concat(parts, ignore_index=True), classes, raters, notes)
    clips, unknown = spell_attributes(clips)
    notes += unknown + check_scales(clips)
    label_notes = notes.copy()
    clips = measure(clips, detect)
    bad = clips["problem"] != ""
    good = clips[~bad].sort_values(["audio_hash", "id"], ignore_index=True)
    notes += sorted(set(good["note"]) - {""})
    problems += clips["problem"][bad].tolist()
    if good.empty:
        return Survey(good.assign(recording=""), problems, notes)
    if speechless := sorted(good["id"][~good["has_speech"]]):
        notes.append(
            f"No speech was detected in {len(speechless):,} clip(s), which are kept whole: "
            f"{some(speechless)}."
        )
    notes += concerns(good)
    unplaced = few_without_speaker(good) & speaker_folds
    left_out = [f"{clip} has no known speaker." for clip in sorted(good["id"][unplaced])]
    good = good[~unplaced].reset_index(drop=True)
    same_ids = pooled_namesakes(good, {each.key: each.record["title"] for each in pool})
    good["recording"] = find_recordings(good, signals)
    good["session"] = joined_sessions(good, same_ids)
    notes += twin_notes(good)
    if same_ids:
        notes.append(
            "These speakers of different corpora may be one person, so speaker folds hold them out "
            f"together: {some([f'{first} = {other}' for other, first in same_ids.items()])}. "
            "If they are not, give them different ids."
        )
    return Survey(good, problems, notes, left_out, same_ids, agreement, label_notes)


def _prefixed(listing: Listing, prefix: str) -> pd.DataFrame:
    clips = listing.clips.assign(corpus=listing.key, root=str(listing.root))
    clips["name"] = prefix + clips["path"]
    for column in ("id", "speaker", "session"):
        clips[column] = (prefix + clips[column]).where(clips[column] != "", "")
    return clips


def _record(pool: list[Listing], found: Survey) -> Record:
    kept = set(found.clips["corpus"])
    records = [listing.record for listing in pool if listing.key in kept]
    return {
        "corpora": [record["title"] for record in records],
        "synthetic": any(record["synthetic"] for record in records),
        "speakers_known": bool((found.clips["speaker"] != "").all()),
        "namesakes": found.namesakes,
        "skipped": found.problems + found.left_out,
        "notes": found.notes,
        "licences": [f"{r['title']}: {r['licence']}" for r in records if r["licence"]],
        "acted": any(record["acted"] for record in records),
    } | ({"agreement": found.agreement} if found.agreement else {})
