"""A user's own recordings, labelled by tables, a file-name pattern or their folders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ser.corpora.base import Clip, Corpus, Place, Scan
from ser.corpora.custom.annotated import Annotations
from ser.corpora.custom.folder_tables import FolderTables
from ser.corpora.custom.label_table import LabelTable
from ser.corpora.custom.patterns import ROLES, Pattern
from ser.corpora.custom.recordings import Recordings
from ser.corpora.custom.speaker_tables import fill_from_speaker_tables
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.metadata import speakers
from ser.metadata.kaldi import RECORDINGS, kaldi_files, kaldi_folder
from ser.metadata.labels import are_ratings, class_name, is_no_speech, one_spelling
from ser.metadata.split_names import parts_named
from ser.metadata.text import some

NO_CLASSES = (
    "There are ratings and no classes. Classes need a label column (--column label=HEADER) or a "
    "pattern, such as {label}/* for a folder for each."
)


def scan(root: Path, source: Source) -> Scan:
    found, recordings = Scan(), Recordings(root)
    used: list[LabelTable] = []
    try:
        _label(found, recordings, source, used)
        _settle_classes(found, source)
    except SerError as error:
        account = [*found.account, *_ignored_tables(recordings, used)]
        raise SerError("\n".join([str(error), *account])) from error
    ids = speakers.unify({(clip.speaker, clip.session) for clip in found.clips}, found.notes)
    found.clips = [_spoken_by(clip, *ids[clip.speaker]) for clip in found.clips]
    about_speakers = fill_from_speaker_tables(found, recordings, source, used)
    if source.ratings and not source.ratings_only and not any(c.label for c in found.clips):
        found.account.append(NO_CLASSES)
    found.account += _ignored_tables(recordings, used, about_speakers)
    return found


def _label(found: Scan, recordings: Recordings, source: Source, used: list[LabelTable]) -> None:
    """Fill `found` from the first source of labels, and `used` with the tables that were read."""
    pattern = Pattern(source.pattern, source.attributes) if source.pattern else None
    labels_in_names = pattern is not None and "label" in pattern.fields
    tables, annotations = None, Annotations(recordings, source)
    if annotations.are_asked_for:
        tables = FolderTables(recordings, source)
    elif source.labels:
        used.append(LabelTable(Path(source.labels).expanduser(), recordings, source))
    elif source.ratings or not labels_in_names:
        tables = FolderTables(recordings, source)
        used += tables.label_tables()
    if used:
        _read_tables(found, used, needs_labels=not labels_in_names)
    else:
        found.clips = [Clip(path, "") for path in recordings.paths]
    if pattern:
        _fill_from_names(found, pattern)
    if tables and not used and found.clips:
        used += annotations.label(found, tables)
    else:
        annotations.note_unused(found, some([table.name for table in used]) or "the pattern")


def _spoken_by(clip: Clip, speaker: str, session: str) -> Clip:
    is_same = (clip.speaker, clip.session) == (speaker, session)
    return clip if is_same else replace(clip, speaker=speaker, session=session)


def _read_tables(found: Scan, tables: list[LabelTable], needs_labels: bool) -> None:
    for table in tables:
        table.scan_into(found, needs_labels)
    if len(set().union(*(parts_named(table.name) for table in tables))) > 1:
        found.account.append("The tables are pooled. To keep their split, give it in folds.file.")
    named = set().union(*(table.named for table in tables))
    unnamed = sorted(set(tables[0].recordings.paths) - named)
    found.note_files(unnamed, f"left out, with no row in {some([t.name for t in tables])}")


def _fill_from_names(found: Scan, pattern: Pattern) -> None:
    """The pattern supplies what the table, if there is one, leaves open."""
    clips, found.clips = found.clips, []
    supplied: set[str] = set()
    roles = [name for name in pattern.fields if name in ROLES]
    if any(clip.rater and clip.label for clip in clips):  # A name is no rater's vote.
        roles = [name for name in roles if name != "label"]
    match = cache(pattern.match)
    for clip in clips:
        if (fields := match(clip.path)) is not None:
            missing: dict[str, Any] = {n: fields[n] for n in roles if not getattr(clip, n)}
            attributes = {name: fields[name] for name in pattern.attributes if name in fields}
            supplied.update(missing, attributes)
            found.clips.append(replace(clip, **missing).with_attributes(attributes))
        elif all(getattr(clip, name) for name in roles):
            found.clips.append(clip)
        else:
            found.problems.append(f"{clip.path} does not match the pattern {pattern.text}.")
    names = (name for name in pattern.fields if name in supplied)
    gives = " and ".join(f"the {name}s" if name in ROLES else f"the {name}" for name in names)
    found.account.append(f"The pattern {pattern.text} gives {gives or 'nothing'}.")


def _settle_classes(found: Scan, source: Source) -> None:
    """Give each class one spelling, and leave out what is no class."""
    labels = {clip.label for clip in found.clips}
    names = {label: class_name(label) for label in labels}
    spelling = one_spelling(names.values())
    if any("." in name or "," in name for name in names.values()) and are_ratings(names.values()):
        raise SerError(
            f"The labels are ratings, and a label is a class: {some(sorted(names))}. To predict "
            "them, put them in a column of a table, and name it in corpus.ratings."
        )
    no_speech = {label for label in labels if is_no_speech(names[label])}
    silent = _mostly_labelled(found.clips, no_speech) if no_speech else set()
    clips, found.clips = found.clips, []
    for clip in clips:
        name = "" if clip.label in no_speech else spelling[names[clip.label]]
        if clip.place in silent:
            continue
        if name or clip.rater or source.ratings or clip.label in no_speech:
            found.clips.append(clip if name == clip.label else replace(clip, label=name))
        else:
            found.problems.append(f"{clip.path} has no label: {clip.label} is no class.")
    if silent:
        files = some(sorted({path for path, *_ in silent}))
        found.notes.append(f"{len(silent)} clip(s) left out, as `no speech` is no class: {files}.")


def _mostly_labelled(clips: list[Clip], labels: set[str]) -> set[Place]:
    """The places to which half of their raters or more give one of these labels."""
    raters = Counter(clip.place for clip in clips if clip.label)
    votes = Counter(clip.place for clip in clips if clip.label in labels)
    return {place for place, count in votes.items() if 2 * count >= raters[place]}


def _ignored_tables(
    recordings: Recordings, used: list[LabelTable], others: Sequence[Path] = ()
) -> list[str]:
    read = {path.resolve() for path in (*(table.path for table in used), *others)}
    # A Kaldi folder is listed as its wav.scp, also where its rows were read from `segments`.
    read |= {kaldi_files(path.parent).get(RECORDINGS, path) for path in read if kaldi_folder(path)}
    names = [recordings.name_of(path) for path in recordings.tables if path.resolve() not in read]
    return [f"Ignored tables: {some(names)}."] if names else []


CORPUS = Corpus(title="own recordings", scan=scan, layout="audio or video files", acted=False)
