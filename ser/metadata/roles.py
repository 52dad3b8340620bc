"""Which column of a table takes which role."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any

from ser.errors import SerError
from ser.metadata import COLUMN_ROLES, NO_LABEL, SCALES
from ser.metadata.filenames import FileIndex, has_audio_suffix
from ser.metadata.sheets import Column, RoleOf, Sheet, headers
from ser.metadata.text import header_key, some
from ser.metadata.times import is_date, seconds, time_role, time_unit

# For each role, groups of header names. An earlier group wins; two from one group are unclear.
HEADERS = {
    "file": (
        "path filepath audiopath audiofilepath wavpath relativepath fullpath wavscp",
        "file filename audiofile audiofilename wavfile wavname wavfilename soundfile",
        "audio wav recording clip clipname audiourl",
        "id clipid fileid audioid utteranceid uttid recordingid",
        "name utterance",
    ),
    "label": (
        "label labels emotion emotions emotionlabel emo utt2emo utt2emotion utt2label utt2lab",
        "class category emoclass emotionclass emotioncategory gtemotion utt2class utt2category",
        "target",
    ),
    "speaker": (
        "speaker speakerid speakers spk spkid spkr spkrid speakerno speakernumber utt2spk",
        "speakername actor actorid talker",
        "subject subjectid participant participantid person personid clientid",
    ),
    "session": ("session sessionid sessionno sessionnumber sess utt2session utt2sess",),
    "channel": ("channel channelid channelno channelnumber chan audiochannel",),
    "rater": (
        "rater raterid annotator annotatorid judge judgeid labeller labeler coder evaluator "
        "evaluatorid listener listenerid worker workerid",
    ),
    "fold": ("fold folds foldid foldno foldnumber testfold cvfold kfold utt2fold",),
    "split": ("split splits splitset datasplit partition utt2split", "set subset"),
}
ROLE_AND_RANK = {
    name: (role, rank)
    for role, groups in HEADERS.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}
TIME_ROLES = ("start", "end", "duration")
SHARED_ROLES = ("speaker", "session", "channel")
OTHER_HEADERS = {**SCALES, "gender": ("sex",), "sex": ("gender",), "language": ("lang",)}


class UnclearColumnError(SerError):
    """Several columns fit a role equally well."""


def how_to_set(role: str, header: str = "HEADER") -> str:
    quoted = header if re.fullmatch(r"[\w.,-]+", header) else f'"{header}"'
    return f"--column {role}={quoted} (corpus.columns.{role} in params.yaml)"


def usual_role(header: str) -> str | None:
    key = header_key(header)
    return ROLE_AND_RANK[key][0] if key in ROLE_AND_RANK else time_role(header)


def vocabulary(chosen: Mapping[str, Any], names: Sequence[str] = ()) -> RoleOf:
    """The role of a header, with the user's `corpus.columns`, ratings and attributes first."""
    own = {header_key(h): name for name in names for h in (name, *OTHER_HEADERS.get(name, ()))}
    for role, written in chosen.items():
        for text in _as_list(written) if role != "ignore" else ():
            own |= {header_key(header): role for header in (text, *text.split(","))}
    own.pop("", None)
    return lambda header: own.get(header_key(header)) or usual_role(header)


class Roles:
    """A sheet's columns, given their roles one by one. `chosen` is `corpus.columns`.

    `judged` holds the columns of each rating, and of a chosen label: one for each rater.
    `absent` holds a header that was asked for and not found, by its role or rating.
    """

    def __init__(
        self,
        sheet: Sheet,
        chosen: Mapping[str, Any],
        ratings: Sequence[str] = (),
        attributes: Sequence[str] = (),
    ) -> None:
        self.sheet = sheet
        given = {role: name for role, name in chosen.items() if name and role != "ignore"}
        self.chosen = {role: name for role, name in given.items() if role in COLUMN_ROLES}
        self.taken: dict[str, Column] = {}
        self.judged: dict[str, list[Column]] = {}
        self.absent: dict[str, str] = {}
        for role, name in self.chosen.items():
            if role == "label":
                self._take_label(name)
            elif found := self._named(name):
                self.taken[role] = self._only(role, found)
            else:
                self.absent[role] = name
        for name in ratings:
            self._take_judged(name, given.get(name) or self._header_of(name))
        named = {name: self._named(given.get(name) or self._header_of(name)) for name in attributes}
        self.attributes = {name: self._only(name, found) for name, found in named.items() if found}
        names = self._headers(chosen.get("ignore"))
        self.passed_over = [column for name in names for column in self._named(name)]
        self.unknown_names = [name for name in names if not self._named(name)]

    def free(self) -> list[Column]:
        """The columns that have no role, and that the user has not ruled out."""
        # Scores may be broken down by a column that also groups the folds, or picks the audio.
        shared = {c for c in self.attributes.values() if usual_role(c.header) in SHARED_ROLES}
        settled = (self._used() - shared) | {*self.taken.values(), *self.passed_over}
        return [column for column in self.sheet.columns if column not in settled]

    def unknown(self) -> list[Column]:
        """The free columns whose header stands for no role."""
        return [column for column in self.free() if not usual_role(column.header)]

    def candidates(self, role: str) -> list[Column]:
        """The free columns with a header of this role, best first."""
        return sorted((c for c in self.free() if usual_role(c.header) == role), key=_rank)

    def take(self, *roles: str) -> None:
        """Give each role its best column. A column with content beats an empty one."""
        for role in roles:
            if role not in self.taken | self.chosen and (found := self.candidates(role)):
                self.taken[role] = self._only(role, _best(found, lambda c: any(c.cells)) or found)

    def take_files(self, index: FileIndex) -> None:
        """A header alone is not enough: `id` and `utterance` often name no file."""
        if "file" in self.taken or "file" in self.chosen:
            return
        if found := _best(self.candidates("file"), lambda c: _may_name_files(c, index)):
            found = [c for c in found if any(map(index.matches, c.sample()))] or found
            if header_key(found[0].header) == "id" and "".join(found[0].cells).isdigit():
                # It may only number the rows, so a column of whole file names competes with it.
                found += [c for c in self.unknown() if _holds_whole_names(c, index)]
        if found := found or [c for c in self.unknown() if _names_files(c, index)]:
            self.taken["file"] = self._only("file", found, index)

    def take_times(self) -> None:
        """Take a start with an end or a duration. Without a start, those two are ignored."""
        named = {role: self._time_column(role) for role in (*TIME_ROLES, "offset", "from", "to")}
        start, end, duration = (self.taken.get(role) or named[role] for role in TIME_ROLES)
        if start and not end:
            end = named["offset"] or named["to"]
        if not start:
            end = end or named["to"]
            start = (named["from"] or named["offset"]) if end or duration else None
        if not start and self.taken.keys() & {"end", "duration"}:
            raise SerError(f"{self.sheet.path} has no start column. Give {how_to_set('start')}.")
        if start and end and ("end" in self.taken or "duration" not in self.taken):
            self.taken.pop("duration", None)
            self.taken |= {"start": start, "end": end}
        elif start and duration:
            self.taken |= {"start": start, "duration": duration}
        elif start:
            raise SerError(
                f"{self.sheet.path} has a start column, {start.header}, but no end column. "
                f"{self.sheet.list_columns()} Give {how_to_set('end')} or a duration, or "
                f"{how_to_set('ignore', start.header)} to use whole files."
            )

    def cells(self, role: str) -> list[str]:
        column = self.taken.get(role)
        return column.cells if column else [""] * len(self.sheet.lines)

    def cell(self, role: str, row: int) -> str:
        return self.taken[role].cells[row] if role in self.taken else ""

    def describe(self) -> str:
        used = {role: [self.taken[role]] for role in COLUMN_ROLES if role in self.taken}
        used |= self.judged | {name: [column] for name, column in self.attributes.items()}
        taken = ", ".join(
            f"{role} = {some([column.header for column in columns], ' + ')}"
            for role, columns in used.items()
        )
        ignored = [column for column in self.sheet.columns if column not in self._used()]
        text = f"{taken or 'no known column'}. Ignored columns: {headers(ignored)}."
        sheets = ", ".join(self.sheet.other_sheets)
        return f"{text} Ignored sheets: {sheets}." if sheets else text

    def _used(self) -> set[Column]:
        return {*self.taken.values(), *self.attributes.values()}.union(*self.judged.values())

    def _take_label(self, written: str | list[str]) -> None:
        if str(written).strip().lower() != NO_LABEL:
            self._take_judged("label", written)
        if "label" in self.judged:
            self.taken["label"] = self.judged["label"][0]

    def _take_judged(self, role: str, written: str | list[str]) -> None:
        named = {name: self._named(name) for name in self._headers(written)}
        if absent := [name for name, found in named.items() if not found]:
            self.absent[role] = absent[0]
        else:
            self.judged[role] = list(dict.fromkeys(self._only(role, c) for c in named.values()))

    def _header_of(self, name: str) -> str:
        """A rating's or an attribute's own name, or else another that it goes by."""
        return next(filter(self._named, (name, *OTHER_HEADERS.get(name, ()))), name)

    def _headers(self, written: str | list[str] | None) -> list[str]:
        """Where no column has the whole text as its header, commas part it, and * is a wildcard."""
        present = [column.header for column in self.sheet.columns]
        names = []
        for text in _as_list(written):
            if text.strip() in present or ("*" not in text and self._named(text)):
                names.append(text)
                continue
            for part in map(str.strip, text.split(",")):
                pattern = part.lower().replace("[", "[[]")
                fitting = [h for h in present if "*" in part and fnmatchcase(h.lower(), pattern)]
                names += fitting or [part]
        return names

    def _named(self, name: str) -> list[Column]:
        columns, key = self.sheet.columns, header_key(name)
        exact = [column for column in columns if column.header == name.strip()]
        return exact or [column for column in columns if key and header_key(column.header) == key]

    def _time_column(self, role: str) -> Column | None:
        """The role's column in the best unit, as ELAN writes each time in several."""
        found = [c for c in self.free() if time_role(c.header) == role and c.sample()]
        found = [column for column in found if not all(map(is_date, column.sample()))]
        if role not in ("start", "end"):
            found = [c for c in found if any(seconds(cell) is not None for cell in c.sample())]
        if not found or role in self.taken:
            return None
        best = min(time_unit(column.header)[0] for column in found)
        found = [column for column in found if time_unit(column.header)[0] == best]
        return self._only(role, found) if role in ("start", "end") else found[0]

    def _only(self, role: str, found: list[Column], index: FileIndex | None = None) -> Column:
        """Columns that fit equally well leave no doubt if they say the same."""

        def meaning(cells: list[str]) -> list[Any]:
            if role in ("speaker", "session"):  # Only which rows share a value matters.
                numbers: dict[str, int] = {}
                return [numbers.setdefault(cell, len(numbers)) for cell in cells]
            return [index.matches(cell) if index else cell.lower() for cell in cells]

        if any(meaning(column.cells) != meaning(found[0].cells) for column in found[1:]):
            fix = f"Choose one with {how_to_set(role)}"
            if role in ("fold", "split"):
                fix = "Add all but one to corpus.columns.ignore"
            if len({column.header for column in found}) == 1:
                fix = "Give them different headers"
            raise UnclearColumnError(
                f"{self.sheet.path}: {' or '.join(column.header for column in found)} could be the "
                f"{role} column. {self.sheet.list_columns()} {fix}."
            )
        return found[0]


def _as_list(written: str | list[str] | None) -> list[str]:
    return [written] if isinstance(written, str) else written or []


def _rank(column: Column) -> int:
    return ROLE_AND_RANK[header_key(column.header)][1]


def _best(candidates: list[Column], fits: Callable[[Column], bool]) -> list[Column]:
    """Of the candidates that fit, those of the best rank."""
    groups = (list(filter(fits, group)) for _, group in groupby(candidates, _rank))
    return next(filter(None, groups), [])


def _may_name_files(column: Column, index: FileIndex) -> bool:
    """Under a file's header, one cell that names a recording or is a Kaldi command is enough."""
    # `id` and `name` may be a speaker's, and fit that speaker's file in each folder.
    most = 1 if header_key(column.header) in ("id", "name") else math.inf
    return any(map(has_audio_suffix, column.sample())) or any(
        0 < len(index.matches(cell)) <= most or cell.endswith("|") for cell in column.cells if cell
    )


def _names_files(column: Column, index: FileIndex) -> bool:
    sample = column.sample()
    # A row's number, a take or a rating is no file's name just because there is a 1.wav.
    named = [c for c in sample if not re.fullmatch(r"[\d.,]{1,4}", c) and index.matches(c)]
    return any(map(has_audio_suffix, named)) or 2 * len(named) > len(sample)


def _holds_whole_names(column: Column, index: FileIndex) -> bool:
    sample = column.sample(20)
    return bool(sample) and all(has_audio_suffix(cell) and index.matches(cell) for cell in sample)
