"""Whatever happens to a file, reading it ends in a result or a SerError."""

import io
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.listing import list_corpus
from tests import recordings
from tests.audio.test_decoding import encoded
from tests.corpus_trees import make_iemocap

CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "mp3", "opus": "libopus", "m4a": "aac"}
CODECS |= {"aac": "aac", "mkv": "flac", "ts": "mp2"}
TABLE = [["file", "label", "speaker", "start", "end"], ["a.wav", "sad", "007", 0.5, 2]]
PIECES = st.binary(max_size=6) | st.sampled_from([b'"', b",", b"\n", b"\0", b"\xff" * 4, b"../"])
# Many edits fall in the first bytes, where the headers are.
EDITS = st.lists(
    st.tuples(st.integers(0, 80) | st.integers(0, 10**5), st.integers(0, 8), PIECES),
    min_size=1,
    max_size=4,
)


def damaged(data, edits):
    data = bytearray(data)
    for at, length, piece in edits:
        at %= len(data) + 1
        data[at : at + (len(piece) if length % 2 else length)] = piece
    return bytes(data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    for suffix, codec in CODECS.items():
        encoded(folder / f"a.{suffix}", codec, seconds=0.3)
    (book := openpyxl.Workbook()).active.append(TABLE[0])
    book.active.append(TABLE[1])
    book.save(folder / "t.xlsx")
    (folder / "t.csv").write_text("\n".join(",".join(map(str, row)) for row in TABLE))
    return folder


@pytest.fixture(scope="module")
def iemocap(tmp_path_factory):
    return make_iemocap(tmp_path_factory.mktemp("iemocap"), seconds=0.1)


@pytest.mark.parametrize("suffix", CODECS)
@given(edits=EDITS)
def test_damaged_audio(folder, suffix, edits):
    (folder / "damaged").write_bytes(damaged((folder / f"a.{suffix}").read_bytes(), edits))
    with suppress(SerError):
        signal = recordings.read(folder / "damaged")
        assert signal.ndim == 1
        assert np.isfinite(signal).all()


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@given(edits=EDITS)
def test_damaged_label_tables(folder, name, edits):
    (folder / "damaged").write_bytes(damaged((folder / name).read_bytes(), edits))
    with suppress(SerError):
        list_corpus(folder, Source(labels=str(folder / "damaged")))


@given(edits=EDITS, part=st.sampled_from(["sheet1.xml", "workbook.xml", "styles.xml"]))
def test_workbooks_damaged_inside(folder, edits, part):
    data = io.BytesIO()
    with zipfile.ZipFile(folder / "t.xlsx") as whole, zipfile.ZipFile(data, "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, damaged(whole.read(name), edits * name.endswith(part)))
    (folder / "damaged").write_bytes(data.getvalue())
    with suppress(SerError):
        list_corpus(folder, Source(labels=str(folder / "damaged")))


@given(edits=EDITS)
def test_damaged_iemocap_annotations_spare_the_other_dialogs(iemocap, edits):
    annotation = iemocap / "Session1/dialog/EmoEvaluation/Ses01F_impro01.txt"
    whole = annotation.read_bytes()
    annotation.write_bytes(damaged(whole, edits))
    clips, _ = list_corpus(iemocap, Source("iemocap"))
    annotation.write_bytes(whole)
    assert 90 <= len(clips) <= 100
