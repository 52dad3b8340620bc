"""Labels from annotation files, and whether they or the class folders label a corpus."""

from functools import cached_property
from itertools import islice
from pathlib import Path

from ser.core.class_names import matched
from ser.corpora.base import Scan
from ser.corpora.custom.annotated.choosing import (
    candidates,
    class_counts,
    described,
    emotions_among,
    is_guess,
)
from ser.corpora.custom.annotated.pairing import Pairs, paired
from ser.corpora.custom.annotated.reading import Reading
from ser.corpora.custom.folder_tables import FolderTables
from ser.corpora.custom.label_table import LabelTable
from ser.corpora.custom.recordings import Recordings
from ser.corpora.settings import Source
from ser.errors import SerError, listed
from ser.metadata.annotations import annotation_files
from ser.metadata.filenames import ANNOTATION_SUFFIXES
from ser.metadata.kaldi import kaldi_folder
from ser.metadata.labels import class_name
from ser.metadata.text import some

RECORDINGS_TRIED = 20


class Annotations:
    """They `are_asked_for` by `corpus.tier`, or by a `corpus.labels` that is no table."""

    def __init__(self, recordings: Recordings, source: Source) -> None:
        self.recordings, self.source = recordings, source
        self._given = Path(source.labels).expanduser() if source.labels else None
        if self._given and not _holds_annotations(self._given):
            if source.tier:
                raise SerError(
                    "corpus.labels names a table, and corpus.tier a tier of annotation files. "
                    "The labels come from one of them, so unset the other."
                )
            self._given = None
        self.are_asked_for = bool(source.tier or self._given)

    def label(self, found: Scan, tables: FolderTables) -> list[LabelTable]:
        """Label whole recordings that no table does. Return the tables that gave speakers."""
        if self.are_asked_for or self.source.ratings:
            if not (reading := self._read()):
                raise self._none_found() if self.are_asked_for else tables.without_ratings()
            return self._cut(reading, found, tables)
        by_folder = Scan(list(found.clips))
        try:
            used = tables.label_from_folders(by_folder)
        except SerError as error:
            if not (reading := self._read()):
                raise
            try:
                return self._cut(reading, found, tables)
            except SerError as fault:
                raise SerError(f"{fault}\n{error}" if tables.opened else str(fault)) from error
        if reading := self._outranking({class_name(clip.label) for clip in by_folder.clips}):
            return self._cut(reading, found, tables)
        found.clips = by_folder.clips
        found.problems += by_folder.problems
        found.account += by_folder.account
        self.note_unused(found, "the folders")
        return used

    def are_present(self) -> bool:
        return self.are_asked_for or bool(self._sample.lanes)

    def note_unused(self, found: Scan, rival: str) -> None:
        if lanes := self._sample.lanes:
            found.notes.append(
                f"The labels come from {rival}, and not from annotation files such as "
                f"{self.recordings.name_of(lanes[0].file)}. To use those, set corpus.tier."
            )

    @cached_property
    def _pairs(self) -> Pairs:
        where = self._given or self.recordings.root
        if where.is_dir():
            return paired(annotation_files(where), where, self.recordings.paths)
        return paired([where], where.parent, self.recordings.paths)

    @cached_property
    def _sample(self) -> Reading:
        """A corpus with a transcript for each recording is not made to read them all."""
        files = dict(islice(self._pairs.files.items(), RECORDINGS_TRIED))
        return Reading(files, self.source, self.recordings)

    def _read(self) -> Reading | None:
        reading = Reading(self._pairs.files, self.source, self.recordings)
        if not reading.lanes and (faults := [*reading.faults.values(), *self._unclear()]):
            raise SerError(f"No annotation file can be used.{listed(faults)}")
        return reading if reading.lanes else None

    def _outranking(self, folders: set[str]) -> Reading | None:
        """The files, if the folders are no classes: there is just one, or ser wrote the files."""
        lanes = self._sample.lanes
        labels = [lane for own in candidates(lanes) for lane in own]
        classes = list(class_counts(labels or lanes))
        if not lanes or emotions_among(folders) or matched(folders, classes):
            return None
        if self._sample.is_by_ser:
            return self._read()
        if len(folders) < 2:
            reading = self._read()
            return reading if reading and candidates(reading.lanes) else None
        if labels and not is_guess(labels):
            raise SerError(
                f"Either the folders, {some(sorted(folders))}, or the annotation files could give "
                "the classes. If the folders are the speakers, give the pattern {speaker}/* "
                "(--pattern or corpus.pattern), and if they are the classes, {label}/*. If they "
                f"are neither, name the tier with corpus.tier.{described(labels)}"
            )
        return None

    def _cut(self, reading: Reading, found: Scan, tables: FolderTables) -> list[LabelTable]:
        _, giving_speakers = tables.fill_speakers(found)
        reading.scan_into(found)
        found.problems += self._unclear()
        stray = [file for file in self._pairs.stray if file.suffix.lower() != ".txt"]
        found.note_files(list(map(self.recordings.name_of, stray)), "left out, with no recording")
        found.account += [f"Table {t.name}: {t.roles.describe()}" for t in giving_speakers]
        return giving_speakers

    def _unclear(self) -> list[str]:
        return [
            f"{self.recordings.name_of(file)} could belong to {some(paths, ' or ', 3)}. Put it "
            "beside its recording."
            for file, paths in self._pairs.unclear.items()
            if file.suffix.lower() != ".txt" or self.are_asked_for
        ]

    def _none_found(self) -> SerError:
        return SerError(
            f"{self._given or self.recordings.root} holds no TextGrid, ELAN or Audacity file that "
            "has a recording's name and any label. Name them as in call.wav and call.TextGrid."
        )


def _holds_annotations(path: Path) -> bool:
    is_folder = path.is_dir() and not kaldi_folder(path)
    return is_folder or path.suffix.lower() in ANNOTATION_SUFFIXES
