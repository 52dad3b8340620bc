import csv
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.listing import list_corpus
from ser.metadata import table_files

ROWS = [
    ["File", "Emotion", "Speaker ID"],
    ["né.wav", "colère", "Zoë"],
    ["b.wav", "Ärger", "007"],
    ["c.wav", "sad", "8"],
]
EXPECTED = sorted([file, label.lower(), speaker] for file, label, speaker in ROWS[1:])


def read(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    for name, *_ in ROWS[1:]:
        (path.parent / name).touch()
    clips, record = list_corpus(path.parent, Source(labels=str(path)))
    assert not record["problems"]
    return clips[["path", "label", "speaker"]].to_numpy().tolist()


def text(separator=",", newline="\n"):
    return "".join(separator.join(row) + newline for row in ROWS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "newline"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_encodings_and_separators(tmp_path, encoding, separator, newline):
    assert read(tmp_path / "t.csv", text(separator, newline).encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "Labels, study 2; final\n\n" + text(";", "\n;;\n"),
        "sep=;\n" + text(";"),
        text(" , "),
        text(",", ",,\n"),
        '"' + text('","', '"\n"')[:-1],
        text().replace("b.wav", "File,Emotion,Speaker ID\nb.wav"),
        text().replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        text().replace("Ärger", '"Ärger'),
        text().replace("Zoë", '"Zoë').replace("007", '007"'),
        text() + "Total,3,\n",
        'File,Emotion,Speaker ID\nné.wav,"colère\tZoë\nb.wav\tÄrger",007\nc.wav,sad,8\n',
        text(newline=',"two, or\nthree lines"\n'),
    ],
)
def test_untidy_tables(tmp_path, content):
    assert read(tmp_path / "t.csv", content) == EXPECTED


@pytest.mark.parametrize("label", ["±", "生气", "гнев", "😠", "é"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, label):
    assert read(tmp_path / "t.csv", f"file,label\nné,{label}\n")[0][1] == label


def test_a_workbook_reads_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["My study"], [], *ROWS[:2], [*ROWS[2][:2], 7], [*ROWS[3][:2], 8.0]]:
        sheet.append(row)
    sheet["C5"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == EXPECTED


def test_a_clearer_header_wins(tmp_path):
    assert read(tmp_path / "t", "id,path,label\nc,b.wav,x") == [["b.wav", "x", ""]]


NOTES = st.lists(st.text('"ab ,;', max_size=6), min_size=3, max_size=3)


@given(notes=NOTES, at=st.integers(0, 3))
def test_no_quote_in_a_tsv_moves_a_label(tmp_path_factory, notes, at):
    rows = [[*row[:at], note, *row[at:]] for row, note in zip(ROWS, ["Text", *notes], strict=True)]
    content = "".join("\t".join(row) + "\n" for row in rows)
    assert read(tmp_path_factory.mktemp("tsv") / "t.tsv", content) == EXPECTED


PROSE = st.text('"a ,\n', max_size=12)


@given(notes=st.lists(PROSE, min_size=3, max_size=3), at=st.integers(0, 3))
def test_quoted_text_is_read_as_the_csv_module_writes_it(tmp_path_factory, notes, at):
    rows = [[*row[:at], note, *row[at:]] for row, note in zip(ROWS, ["Text", *notes], strict=True)]
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    assert read(path) == EXPECTED


@pytest.mark.parametrize(("suffix", "note"), [(".wav", "1,2,3,4"), ("", "well, yes, no, maybe")])
def test_a_quoted_cell_may_have_a_line_with_as_many_commas_as_a_row(tmp_path, suffix, note):
    content = text(newline=",\n").replace("ID,", "ID,Note").replace(".wav", suffix)
    assert read(tmp_path / "t.csv", content.replace("007,", f'007,"she said\n{note}"')) == EXPECTED


@pytest.mark.parametrize("suffix", [".wav", ""])
@pytest.mark.parametrize("separator", [",", ", "])
def test_two_stray_quotes_swallow_no_row(tmp_path, suffix, separator):
    content = text(separator).replace("Zoë", '"Zoë').replace("007", '007"').replace(".wav", suffix)
    assert read(tmp_path / "t.csv", content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("take;mood\nb.wav;sad\n", "columns are: take, mood"),
        ("My study,,\n\ntake,mood,\nb.wav,sad,so sad\n", "columns are: take, mood"),
        ('"","A","N","fileName"\n"100000",5,4,"b"\n', "columns are: column 1, A, N, fileName"),
        ("b.wav,sad\nc.wav,calm\n", "no header row"),
        ("Utterance_ID,Emotion\n0,sad\n", "no column names the files"),
        ('{"file": "b.wav", "label": "sad"}\n{"file"', "not valid JSON.*line 2"),
        ("file,label,emotion\na.wav,1,sad\n", "label or emotion could be"),
        ("file,label\n\nb,c.wav,sad\n", "line 3 has more cells"),
        ("file,label\n", "no rows"),
        ("", "header"),
        (b"\xd0\xcf\x11\xe0", "Save it as"),
        (b"PK\x03\x04", "damaged"),
        (None, "No such file"),
    ],
)
def test_unclear_tables_are_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(SerError, match=f"t.csv.*{message}"):
        read(tmp_path / "t.csv", content)


def test_oversized_tables_are_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(table_files.MAX_MEGABYTES * 10**6 + 1)
    (tmp_path / "long.csv").write_text("file,label\n" + "a,b\n" * (table_files.MAX_ROWS + 1))
    with zipfile.ZipFile(
        tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        book.write(tmp_path / "huge.csv")
    for name in ("huge.csv", "long.csv", "bomb.xlsx"):
        with pytest.raises(SerError, match="too large"):
            read(tmp_path / name)
