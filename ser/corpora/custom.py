"""A user's own recordings, labelled by a table, a file-name pattern or their folders."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from ser.corpora.base import Clip, Corpus, Scan, recordings
from ser.corpora.label_table import is_label_table, scan_table, tables_in
from ser.corpora.patterns import Pattern
from ser.corpora.speakers import unify_speakers
from ser.errors import SerError
from ser.metadata.sheets import tidy
from ser.settings import Source


def scan(root: Path, source: Source) -> Scan:
    paths = recordings(root)
    pattern = Pattern(source.pattern) if source.pattern else None
    labels_in_names = pattern is not None and "label" in pattern.fields
    table = Path(source.labels).expanduser() if source.labels else None
    if not table and not labels_in_names:
        table = _obvious_table(root)
    found = scan_table(table, root, paths) if table else Scan([Clip(path, "") for path in paths])
    if table and not source.labels:
        found.notes.append(f"The labels come from {table.name}.")
    if pattern:
        _fill_from_names(found, pattern)
    if not table and not labels_in_names and found.clips:
        _label_by_folder(found, root)
    found.clips = [replace(clip, label=tidy(clip.label).lower()) for clip in found.clips]
    unify_speakers(found)
    return found


def _obvious_table(root: Path) -> Path | None:
    tables = [table for table in tables_in(root) if is_label_table(table)]
    if len(tables) > 1:
        raise SerError(
            f"{root} holds several label tables: {', '.join(table.name for table in tables)}. "
            "Name one with corpus.labels or --labels."
        )
    return tables[0] if tables else None


def _fill_from_names(found: Scan, pattern: Pattern) -> None:
    """The pattern supplies what the table, if there is one, leaves open."""
    clips, found.clips = found.clips, []
    for clip in clips:
        fields = pattern.match(clip.path)
        if fields is not None:
            missing = {name: value for name, value in fields.items() if not getattr(clip, name)}
            speaker, label = missing.get("speaker", clip.speaker), missing.get("label", clip.label)
            found.clips.append(replace(clip, speaker=speaker, label=label))
        elif clip.label and clip.speaker:
            found.clips.append(clip)
        else:
            found.problems.append(f"{clip.path} does not match the pattern {pattern.text}.")


def _label_by_folder(found: Scan, root: Path) -> None:
    clips, found.clips = found.clips, []
    parents = [
        [part for part in Path(clip.path).parent.parts if tidy(part) != clip.speaker]
        for clip in clips
    ]
    if not any(parents):
        raise _no_labels(root)
    shared = _shared_depth([parts for parts in parents if parts])
    for clip, parts in zip(clips, parents, strict=True):
        folders = parts[shared:]
        if len(folders) > 1:
            raise SerError(
                f"{root / clip.path} lies under {' and '.join(folders)}, and either could be its "
                "class. Give a pattern, such as {speaker}/{label}/* or {label}/{speaker}/*."
            )
        if folders:
            found.clips.append(replace(clip, label=folders[0]))
        else:
            found.problems.append(f"{clip.path} has no label: it lies in no class's folder.")


def _shared_depth(parents: list[list[str]]) -> int:
    """How many outer folders hold every file, and so name no class."""
    levels = zip(*(parts[:-1] for parts in parents), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _no_labels(root: Path) -> SerError:
    hints = (f" {table.name} lacks a file or a label column." for table in tables_in(root))
    return SerError(
        f"Nothing says which class the files in {root} have.{''.join(hints)} Give a label table "
        "(corpus.labels or --labels), a folder for each class, or a file-name pattern."
    )


CORPUS = Corpus(title="own recordings", scan=scan, layout="audio or video files", acted=False)
