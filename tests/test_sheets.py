import zipfile

import openpyxl
import pytest

from ser.errors import SerError
from ser.metadata import sheets

COLUMNS = {"file": ("file path", "id"), "label": ("label emotion",), "speaker": ("speakerid",)}
ROWS = [
    ["File", "Emotion", "Speaker ID"],
    ["né.wav", "colère", "NA"],
    ["b.wav", "Ärger", "007"],
    ["c.wav", "sad", "7"],
]
EXPECTED = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS[1:]]


def read(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.cells for row in sheets.read_sheet(path, COLUMNS, ("file", "label"))]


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
        text(newline=',"two, or\nthree lines"\n'),
    ],
)
def test_untidy_tables(tmp_path, content):
    assert read(tmp_path / "t.csv", content) == EXPECTED


@pytest.mark.parametrize("label", ["\N{MINUS SIGN}1", "生气", "гнев", "😠", "é"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, label):
    assert read(tmp_path / "t.csv", f"file,label\nné b,{label}\n")[0]["label"] == label


def test_a_workbook_reads_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["My study"], [], *ROWS[:2], [*ROWS[2][:2], 7], [*ROWS[3][:2], 7.0]]:
        sheet.append(row)
    sheet["C5"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == EXPECTED


def test_a_clearer_header_wins(tmp_path):
    assert read(tmp_path / "t", "id,path,label\n1,a.wav,x") == [{"file": "a.wav", "label": "x"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("take;mood\na.wav;sad\n", "columns are: take, mood"),
        ("file,label,emotion\na.wav,1,sad\n", "label or emotion could be"),
        ("file,label\n\nb,c.wav,sad\n", "line 3 has more cells"),
        ('file,label\na.wav,"sad\nb.wav,sad\n', "line 2 opens a quote"),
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
        file.truncate(sheets.MAX_MEGABYTES * 10**6 + 1)
    (tmp_path / "long.csv").write_text("file,label\n" + "a,b\n" * (sheets.MAX_ROWS + 1))
    with zipfile.ZipFile(
        tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        book.write(tmp_path / "huge.csv")
    for name in ("huge.csv", "long.csv", "bomb.xlsx"):
        with pytest.raises(SerError, match="too large"):
            read(tmp_path / name)
