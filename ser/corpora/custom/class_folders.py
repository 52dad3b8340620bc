"""Labels from a folder for each class."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from ser.corpora.base import Clip, Scan
from ser.errors import SerError
from ser.metadata.split_names import PART_OF, parts_named
from ser.metadata.text import some, tidy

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
    # Outer folders that hold every file name no class.
    levels = zip(*(parts[:-1] for parts in parents if parts), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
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
    """Each clip's folders, less its speaker's or session's, unless others' clips lie there too."""

    def folders(clip: Clip) -> Iterator[tuple[tuple[str, ...], bool]]:
        parts = tuple(clip.path.split("/")[:-1])
        for at, part in enumerate(parts):
            yield parts[: at + 1], tidy(part) in (clip.speaker, clip.session)

    known = (clip for clip in clips if clip.speaker or clip.session)
    shared = {folder for clip in known for folder, is_own in folders(clip) if not is_own}
    return [[f[-1] for f, is_own in folders(clip) if not is_own or f in shared] for clip in clips]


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
