"""A user's table of files, labels and, optionally, speakers, sessions and segment times."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from ser.audio.decoding import MIN_SECONDS
from ser.corpora.base import Clip, Scan
from ser.corpora.custom.recordings import Recordings
from ser.errors import SerError
from ser.metadata import label_studio, spans
from ser.metadata.label_studio import Mark, marks
from ser.metadata.labels import are_ratings, class_name, is_no_speech, is_rating
from ser.metadata.roles import Roles, how_to_set, vocabulary
from ser.metadata.sheets import header_key, read_sheet
from ser.metadata.split_names import parts_named
from ser.metadata.times import seconds

FOOTERS = {"total", "totals", "sum", "grandtotal"}


class LabelTable:
    """A table, opened far enough to tell whether it names the files and labels them."""

    def __init__(self, path: Path, recordings: Recordings, columns: Mapping[str, Any]) -> None:
        self.sheet = read_sheet(path, vocabulary(columns), required=("file", "label"))
        self.recordings = recordings
        self.name = recordings.name_of(self.sheet.path)
        self.roles = Roles(self.sheet, columns)
        if near := recordings.index_below(recordings.folder_of(self.sheet.path)):
            self.roles.take_files(near)
        self.roles.take_files(recordings.index)
        self._is_label_studio = "annotation_id" in (column.header for column in self.sheet.columns)

    @cached_property
    def files(self) -> list[list[str]]:
        """For each row, the files that it may mean."""
        cells = self.roles.cells("file")
        files = self.recordings.find(cells, self.sheet.path)
        columns = [self.roles.taken.get("speaker"), *chain(*self.roles.candidates("speaker"))]
        speakers = next(filter(None, columns), None)
        if not speakers or len(set(cells)) < len(cells):  # Segments of one file differ in speaker.
            return files
        return _in_speakers_folders(files, cells, speakers.cells)

    @cached_property
    def named(self) -> set[str]:
        return {path for paths in self.files if len(paths) == 1 for path in paths}

    def names_files(self) -> bool:
        return "file" in self.roles.taken and any(self.files)

    def take_numbered_files(self) -> None:
        """Bare numbers are too weak to choose the file column, unless they cover the recordings."""
        enough = 0.8 * len(self.recordings.paths)
        if "file" in self.roles.taken or not enough <= len(self.sheet.lines):
            return
        for column in self.roles.free():
            covered = {p for cell in set(column.cells) for p in self.recordings.index.matches(cell)}
            if len(covered) >= enough and vocabulary({})(column.header) in (None, "file"):
                self.roles.taken["file"] = column
                return

    def has_labels(self) -> bool:
        if "label" not in self.roles.chosen and "label" not in self.roles.taken:
            if self.roles.candidates("label"):
                return True
            if self._is_label_studio:
                self._take_only_control()
        return "label" in self.roles.taken

    def lacking(self, *required: str) -> SerError | None:
        """The error for the first column that the user named, or that is needed, and is missing."""
        path, columns = self.sheet.path, self.sheet.list_columns()
        for role, header in self.roles.chosen.items():
            if role not in self.roles.taken:
                return SerError(f"{path} has no column {header}, given for {role}. {columns}")
        if any(
            self.recordings.index.matches(c.header) for c in self.sheet.columns if "." in c.header
        ):
            return SerError(f"{path} has no header row. Add one, such as: file,label,speaker")
        if not self.sheet.lines:
            return SerError(self.sheet.fault)
        if "file" not in self.roles.taken:
            return SerError(
                f"{path}: no column names the files in {self.recordings.root}. {columns} Add a "
                f"column of file names, or choose one with {how_to_set('file')}."
            )
        if "label" in required and not self.has_labels():
            return SerError(
                f"{path} has no column that ser knows as the label. {columns} "
                f"Choose one with {how_to_set('label')}."
            )
        return None

    def scan_into(self, found: Scan, needs_labels: bool = True) -> None:
        """Add the table's clips and problems, and the account of its columns."""
        try:
            self._take_roles(needs_labels)
            clock = self._settle_times()
        finally:
            found.account.append(f"Table {self.name}: {self.roles.describe()}")
        found.account += [spans.CLOCK_NOTES[clock]] if clock in spans.CLOCK_NOTES else []
        if self.roles.unknown_names:
            found.notes.append(
                f"{self.name} has no column {', '.join(self.roles.unknown_names)} to ignore."
            )
        if self._has_split():
            found.account.append(
                f"The split in {self.name} counts only with folds.scheme: file, and the table "
                "as folds.file."
            )
        cells = [self.roles.cells(role) for role in ("file", "label", "speaker", "session")]
        for row, (file, label, speaker, session) in enumerate(zip(*cells, strict=True)):
            if not (file or label) or (header_key(file) in FOOTERS and not self.files[row]):
                continue
            try:
                found.clips += self._clips(row, file, label, (speaker, session), clock)
            except SerError as error:
                found.problems.append(f"{self.name}, {self.sheet.place(row)}: {error}")

    def _take_roles(self, needs_labels: bool) -> None:
        has_labels = self.has_labels()
        for role in ("label", "speaker", "session"):
            self.roles.take(role)
        if self.sheet.fault and "file" in self.roles.taken:
            raise SerError(self.sheet.fault)
        if error := self.lacking(*["label"] * needs_labels):
            raise error
        if has_labels:
            self._refuse_ratings()
        self.roles.take_times()

    def _take_only_control(self) -> None:
        """Label Studio heads the labels with the name of their control, which can be anything."""
        role_of = vocabulary({})
        controls = [
            column
            for column in self.roles.free()
            if column.header not in label_studio.BOOKKEEPING and not role_of(column.header)
        ]
        if len(controls) == 1:
            chosen = [v for c in controls[0].sample() for m in marks(c) or [] for v in m.values]
            if 1 < len(set(chosen)) < len(chosen):
                self.roles.taken["label"] = controls[0]

    def _refuse_ratings(self) -> None:
        column = self.roles.taken["label"]
        cells = [value for cell in column.sample() for m in marks(cell) or [] for value in m.values]
        if are_ratings(map(class_name, cells)):
            raise SerError(
                f"{self.sheet.path}: {column.header} holds ratings, such as "
                f"{', '.join(list(dict.fromkeys(cells))[:4])}, and ser learns classes. "
                f"{self.sheet.list_columns()} Choose a column of classes with "
                f"{how_to_set('label')}, or add one."
            )

    def _settle_times(self) -> spans.Clock:
        rows = [row for row, paths in enumerate(self.files) if len(paths) == 1]

        def length(row: int) -> float:
            return self.recordings.seconds(self.files[row][0])

        spans.release_unfitting(self.roles, rows, length)
        if "start" in self.roles.taken:
            return spans.choose_clock(self.roles, rows, length)
        labels = self.roles.taken.get("label")
        if not (labels and spans.marks_regions(labels)):
            spans.refuse_ignored_spans(self.roles, rows, length)
        return seconds

    def _has_split(self) -> bool:
        columns = [column for group in self.roles.candidates("split") for column in group]
        return any(len(parts_named(" ".join(set(c.sample())))) > 1 for c in columns)

    def _clips(
        self, row: int, written: str, label: str, who: tuple[str, str], clock: spans.Clock
    ) -> list[Clip]:
        path = _only_file(written, self.files[row])
        if self._is_label_studio and label in ("", "[]"):
            self.named.discard(path)  # The task was skipped, or is not done yet.
            return []
        chosen = marks(label)
        if chosen is None:
            raise SerError(f"the label of {path} is JSON that names no class: {label[:60]}")
        try:
            return list(
                self._marked_clips(path, chosen, who, spans.span_of(self.roles, row, clock))
            )
        except SerError as error:
            raise SerError(f"{path} {error}") from error

    def _marked_clips(
        self, path: str, chosen: list[Mark], who: tuple[str, str], row_span: spans.Span | None
    ) -> Iterator[Clip]:
        for mark in chosen:
            span = spans.span_of_mark(mark) or row_span
            names = sorted({class_name(value) for value in mark.values} - {""})
            if len(names) > 1:
                raise SerError(f"has {len(names)} labels: {', '.join(names)}.")
            label = "".join(names)
            if "label" in self.roles.taken and (not label or is_rating(label)):
                shown = f": {mark.values[0]} is no class" if any(mark.values) else ""
                raise SerError(f"has no label{shown}.")
            if span and span[1] - span[0] < MIN_SECONDS - 1e-6 and not is_no_speech(label):
                raise SerError(
                    f"has a segment that is too short: {span[0]:g} to {span[1]:g} s, and the "
                    f"least is {MIN_SECONDS} s. Check its times."
                )
            speaker, session = (_value_for(mark, cell) for cell in who)
            yield Clip(path, label, speaker, session, *(span or (None, None)))


def _in_speakers_folders(
    files: list[list[str]], cells: list[str], speakers: list[str]
) -> list[list[str]]:
    """Where speakers have folders, ben's row for `01.wav` does not mean `anna/01.wav`."""
    folders = [{part for path in paths for part in path.split("/")[:-1]} for paths in files]
    owners = set(speakers) & set().union(*folders)
    kept = []
    for paths, above, speaker, cell in zip(files, folders, speakers, cells, strict=True):
        is_anothers = speaker in owners and speaker not in above and bool(above & owners)
        kept.append([] if is_anothers and not set(cell) & set("/\\") else paths)
    # If many rows lie elsewhere, the folders are classes or days that are numbered like speakers.
    return kept if 3 * (kept.count([]) - files.count([])) <= len(files) else files


def _only_file(written: str, matches: list[str]) -> str:
    if not written:
        raise SerError("the row names no file.")
    if written.endswith("|"):
        raise SerError(
            f"`{written}` is a command, which ser never runs. Write the recording's path instead."
        )
    if not matches:
        raise SerError(f"there is no file {written}.")
    if len(matches) > 1:
        raise SerError(f"{written} could be {' or '.join(matches[:3])}. Write its whole path.")
    return matches[0]


def _value_for(region: Mark, cell: str) -> str:
    """A speaker or session, which Label Studio may give for each region."""
    if not cell.startswith(("[{", '["', "['", "{")):
        return cell
    places = (("", ""), (region.start, region.end))
    values = {v for m in marks(cell) or [] if (m.start, m.end) in places for v in m.values}
    return values.pop() if len(values) == 1 else ""
