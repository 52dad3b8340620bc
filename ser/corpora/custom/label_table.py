"""A user's table of files with their labels or ratings, and perhaps speakers and segments."""

from functools import cached_property
from pathlib import Path

from ser.audio.decoding import MIN_SECONDS
from ser.corpora.base import Clip, Scan
from ser.corpora.custom.judgements import Judgements
from ser.corpora.custom.recordings import Recordings
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.metadata.channels import Channels
from ser.metadata.label_studio import BOOKKEEPING, Mark, marks, value_for
from ser.metadata.labels import are_ratings, class_name, is_no_speech
from ser.metadata.ratings import how_to_rate
from ser.metadata.roles import Roles, how_to_set, usual_role, vocabulary
from ser.metadata.sheets import Column, read_sheet
from ser.metadata.spans import CLOCK_NOTES, Clock, settle_times, span_of, span_of_mark
from ser.metadata.split_names import parts_named
from ser.metadata.text import header_key

FOOTERS = {"total", "totals", "sum", "grandtotal", "mean", "average"}
FILES_TRIED = 50
WHOLE_FILE = Mark(())


class LabelTable:
    """A table, opened far enough to tell whether it names the files and labels them."""

    def __init__(self, path: Path, recordings: Recordings, source: Source) -> None:
        role_of = vocabulary(source.columns, (*source.ratings, *source.attributes))
        self.sheet = read_sheet(path, role_of, required={"file", *(source.ratings or ["label"])})
        self.path, self.recordings, self.ratings = self.sheet.path, recordings, source.ratings
        self.name = recordings.name_of(self.path)
        self.roles = Roles(self.sheet, source.columns, source.ratings, source.attributes)
        if near := recordings.index_below(recordings.folder_of(self.path)):
            self.roles.take_files(near)
        self.roles.take_files(recordings.index)
        self._is_label_studio = "annotation_id" in (column.header for column in self.sheet.columns)

    @cached_property
    def files(self) -> list[list[str]]:
        """For each row, the files that it may mean."""
        cells = self.roles.cells("file")
        files = self.recordings.find(cells, self.path)
        columns = [self.roles.taken.get("speaker"), *self.roles.candidates("speaker")]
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
            if len(covered) >= enough and usual_role(column.header) in (None, "file"):
                self.roles.taken["file"] = column
                return

    def has_labels(self) -> bool:
        if "label" not in self.roles.chosen and "label" not in self.roles.taken:
            if self.roles.candidates("label"):
                return True
            if self._is_label_studio:
                self._take_only_control()
        return "label" in self.roles.taken

    def has_targets(self) -> bool:
        """Whether it holds what is to be learnt: ratings if any are asked for, or else labels."""
        if self.ratings:
            return any(name in self.roles.judged for name in self.ratings)
        return self.has_labels()

    def lacking(self, needs_labels: bool) -> SerError | None:
        """The error for the first column that the user named, or that is needed, and is missing."""
        path, columns = self.path, self.sheet.list_columns()
        for role, header in self.roles.absent.items():
            if role == header and role in self.ratings:
                return SerError(
                    f"{path} has no column for the rating {role}. {columns} Choose one, or one "
                    f"for each rater, with {how_to_set(role, 'HEADER,HEADER')}."
                )
            return SerError(f"{path} has no column {header}, given for {role}. {columns}")
        dotted = (column.header for column in self.sheet.columns if "." in column.header)
        if any(map(self.recordings.index.matches, dotted)):
            return SerError(f"{path} has no header row. Add one, such as: file,label,speaker")
        if not self.sheet.lines:
            return SerError(self.sheet.fault)
        if "file" not in self.roles.taken:
            return SerError(
                f"{path}: no column names the files in {self.recordings.root}. {columns} Add a "
                f"column of file names, or choose one with {how_to_set('file')}."
            )
        if needs_labels and not self.has_targets():
            return SerError(
                f"{path} has no column that ser knows as the label. {columns} "
                f"Choose one with {how_to_set('label')}.{how_to_rate(self.roles.unknown())}"
            )
        return None

    def scan_into(self, found: Scan, needs_labels: bool) -> None:
        """Add the table's clips and problems, and the account of its columns."""
        try:
            self._take_roles(needs_labels)
            rows = [row for row, paths in enumerate(self.files) if len(paths) == 1]
            clock = settle_times(self.roles, rows, self._seconds)
        finally:
            found.account.append(f"Table {self.name}: {self.roles.describe()}")
        if clock in CLOCK_NOTES:
            found.account.append(CLOCK_NOTES[clock])
        if self._channels.from_zero:
            found.account.append(f"{self.name} has a channel 0, so its 0 is the first, or left.")
        if unknown := ", ".join(self.roles.unknown_names):
            found.notes.append(f"{self.name} has no column {unknown} to ignore.")
        splits = (" ".join(set(column.sample())) for column in self.roles.candidates("split"))
        if any(len(parts_named(names)) > 1 for names in splits):
            found.account.append(
                f"The split in {self.name} counts only with folds.scheme: file, and the table "
                "as folds.file."
            )
        judgements = Judgements(self.roles)
        found.notes += [f"{self.name}: {note}" for note in judgements.notes]
        for row, file in enumerate(self.roles.cells("file")):
            is_footer = not self.files[row] and header_key(file) in FOOTERS
            if is_footer or not (file or judgements.is_filled(row)):
                continue
            try:
                found.clips += self._clips(row, file, judgements, clock)
            except SerError as error:
                found.problems.append(f"{self.name}, {self.sheet.place(row)}: {error}")

    def _take_roles(self, needs_labels: bool) -> None:
        self.has_labels()  # This takes Label Studio's column, whatever its header.
        self.roles.take("label", "speaker", "session", "rater")
        if self.sheet.fault and "file" in self.roles.taken:
            raise SerError(self.sheet.fault)
        if error := self.lacking(needs_labels):
            raise error
        labels = self.roles.taken.get("label")
        if labels and are_ratings(map(class_name, values := _values(labels))):
            raise SerError(
                f"{self.path}: {labels.header} holds ratings, such as "
                f"{', '.join(list(dict.fromkeys(values))[:4])}, and a label is a class. "
                f"{self.sheet.list_columns()} Choose a column of classes with "
                f"{how_to_set('label')}.{how_to_rate([labels])}"
            )
        is_blank = labels and not self.ratings and all(map(is_no_speech, labels.sample()))
        if is_blank and (fix := how_to_rate(self.roles.unknown())):
            raise SerError(f"{self.path} has no class in its label column.{fix}")
        self.roles.take_times()
        self._take_channel()

    def _take_channel(self) -> None:
        """Unasked, `channel` counts only if it names channels, and the files have several."""
        if "channel" not in self.roles.chosen:
            named = (c for c in self.roles.candidates("channel") if Channels(c).are_named())
            paths = sorted(self.named)[:: len(self.named) // FILES_TRIED + 1]
            if (column := next(named, None)) and not all(map(self.recordings.is_mono, paths)):
                self.roles.taken["channel"] = column

    @cached_property
    def _channels(self) -> Channels:
        return Channels(self.roles.taken.get("channel"))

    def _take_only_control(self) -> None:
        """Label Studio heads the labels with the name of their control, which can be anything."""
        controls = [column for column in self.roles.unknown() if column.header not in BOOKKEEPING]
        values = _values(controls[0]) if len(controls) == 1 else []
        if 1 < len(set(values)) < len(values):
            self.roles.taken["label"] = controls[0]

    def attributes_of(self, row: int, mark: Mark = WHOLE_FILE) -> dict[str, str]:
        return {name: value_for(mark, c.cells[row]) for name, c in self.roles.attributes.items()}

    def _seconds(self, row: int) -> float:
        return self.recordings.seconds(self.files[row][0])

    def _clips(self, row: int, file: str, judgements: Judgements, clock: Clock) -> list[Clip]:
        """A clip for each rater of the row, and for each region that a cell marks."""
        path = _only_file(file, self.files[row])
        if self._is_label_studio and not judgements.is_filled(row):
            self.named.discard(path)  # The task was skipped, or is not done yet.
            return []
        speaker, session = self.roles.cell("speaker", row), self.roles.cell("session", row)
        clips = []
        try:
            row_span, channel = span_of(self.roles, row, clock), self._channels.of(row)
            for mark, label, ratings, rater in judgements.of(row):
                span = span_of_mark(mark) or row_span
                if span and span[1] - span[0] < MIN_SECONDS - 1e-6 and not is_no_speech(label):
                    raise SerError(
                        f"has a segment that is too short: {span[0]:g} to {span[1]:g} s, and the "
                        f"least is {MIN_SECONDS} s. Check its times."
                    )
                who = value_for(mark, speaker), value_for(mark, session)
                at: tuple[float | None, float | None] = span or (None, None)
                attributes = tuple(self.attributes_of(row, mark).items())
                clips.append(Clip(path, label, *who, *at, ratings, channel, attributes, rater))
        except SerError as error:
            raise SerError(f"{path} {error}") from error
        return clips


def _values(column: Column) -> list[str]:
    return [value for cell in column.sample() for m in marks(cell) or [] for value in m.values]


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
