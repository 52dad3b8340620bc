"""Labels from a folder for each class."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from ser.corpora.base import Clip, Scan
from ser.errors import SerError
from ser.metadata.manifest import some
from ser.metadata.sheets import tidy
from ser.metadata.split_names import PART_OF, parts_named

SPEAKER_FOLDER = re.compile(
    r"(?:speaker|spkr?|actor|talker|subject|subj|sub|participant|person|user|session|sess?|id|[psmf])"
    r"[\W_]*\d+[mf]?|(?:speaker|actor|participant|session)[\W_]+\w+",
    re.IGNORECASE,
)
WAYS_TO_LABEL = (
    "Give a label table (corpus.labels or --labels), a folder for each class, or a file-name "
    "pattern."
)


def label_by_folder(clips: Sequence[Clip], root: Path, speakers: Collection[str] = ()) -> Scan:
    """`speakers` are names that a table gives to speakers."""
    parents = _without_own_folders(clips)
    splits = _split_folders({part for parts in parents for part in parts})
    parents = [[part for part in parts if part not in splits] for parts in parents]
    if not any(parents):
        why = f" The folders {some(sorted(splits))} are parts of a split." if splits else ""
        raise SerError(f"Nothing says which class the files in {root} have.{why} {WAYS_TO_LABEL}")
    shared = _shared_depth([parts for parts in parents if parts])
    found = Scan()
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
    names = sorted({clip.label for clip in found.clips})
    voices = {(clip.label, clip.speaker) for clip in found.clips if clip.speaker}
    _refuse_speaker_folders(names, root, speakers if len(voices) <= len(names) else ())
    found.account.append(f"The classes are the names of the folders: {some(names)}.")
    if splits:
        found.account.append(f"The folders {some(sorted(splits))} give no classes and no folds.")
    return found


def _without_own_folders(clips: Sequence[Clip]) -> list[list[str]]:
    """Each clip's folders, less its speaker's or session's. Class `1` is not speaker 1's folder."""
    folders = [clip.path.split("/")[:-1] for clip in clips]
    shared = {
        tuple(parts[: at + 1])
        for clip, parts in zip(clips, folders, strict=True)
        for at, part in enumerate(parts)
        if (clip.speaker or clip.session) and tidy(part) not in (clip.speaker, clip.session)
    }
    return [
        [
            part
            for at, part in enumerate(parts)
            if tidy(part) not in (clip.speaker, clip.session) or tuple(parts[: at + 1]) in shared
        ]
        for clip, parts in zip(clips, folders, strict=True)
    ]


def _split_folders(names: set[str]) -> set[str]:
    """`train_wavs` beside `test_wavs` is a split, and `test anxiety` alone is a class."""
    parts = {name: named for name in names if (named := parts_named(name))}
    if len(set().union(*parts.values())) > 1:
        return set(parts)
    return {name for name in parts if re.sub(r"[\W\d_]|set$", "", name.lower()) in PART_OF}


def _refuse_speaker_folders(names: list[str], root: Path, speakers: Collection[str]) -> None:
    known = {tidy(name).lower().lstrip("0") for name in speakers}
    people = [
        n for n in names if SPEAKER_FOLDER.fullmatch(n) or tidy(n).lower().lstrip("0") in known
    ]
    if 2 * len(people) > len(names):
        raise SerError(
            f"The folders {some(people)} in {root} are named like speakers or sessions, not "
            f"classes. {WAYS_TO_LABEL} If they are the classes, give the pattern {{label}}/*."
        )


def _shared_depth(parents: list[list[str]]) -> int:
    """How many outer folders hold every file, and so name no class."""
    levels = zip(*(parts[:-1] for parts in parents), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
