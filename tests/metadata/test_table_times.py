import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.errors import SerError
from tests.own_folders import Folder

SEGMENTS = {"a@0.5-1.5": "sad", "b@1-2.75": "calm"}
WHOLE = {"a": "sad", "b": "calm"}


@pytest.fixture
def table(tmp_path):
    def write(header, first, second, seconds=3):
        folder = Folder(tmp_path).record("a.wav", "b.wav", seconds=seconds)
        return folder.write("t.csv", f"file,label,{header}", f"a,sad,{first}", f"b,calm,{second}")

    return write


@pytest.mark.parametrize(
    "columns",
    [
        ("tmin,tmax", "0.5,1.5", "1,2.75"),
        ("From,To", "0.5,1.5", "1,2.75"),
        ("offset,duration", "0.5,1", "1,1.75"),
        ("onset,offset,duration", "0.5,1.5,1", "1,2.75,1.75"),
        ("segment_start [ms],length (s)", "500,1", "1000,1.75"),
        ("Begin Time - msec,End Time - msec", "500,1500", "1000,2750"),
        (
            "Begin Time - PAL,Begin Time - hh:mm:ss.ms,Begin Time - ss.msec,"
            "End Time - PAL,End Time - hh:mm:ss.ms,End Time - ss.msec",
            "00:00:00:12,00:00:00.500,0.5,00:00:01:12,00:00:01.500,1.5",
            "00:00:01:00,00:00:01.000,1.0,00:00:02:18,00:00:02.750,2.75",
        ),
        ("start,end", "PT0.5S,P0DT0H0M1.5S", "1s,2750 ms"),
        ("start,end", f"{0.5 / 86400},{1.5 / 86400}", f"{1 / 86400},{2.75 / 86400}"),
    ],
)
def test_times_under_any_usual_header(table, columns):
    assert table(*columns).scan().labels() == SEGMENTS


@given(start=st.integers(0, 10**8), length=st.integers(100, 10**5))
def test_times_as_pandas_writes_them(tmp_path_factory, start, length):
    folder = Folder(tmp_path_factory.mktemp("pandas")).record("a.wav", seconds=1)
    times = pd.to_timedelta([start, start + length], unit="ms")
    pd.DataFrame({"file": "a", "label": "x", "start": times[:1], "end": times[1:]}).to_csv(
        folder.root / "t.csv"
    )
    assert folder.scan().rows("start", "end") == [(start / 1000, (start + length) / 1000)]


@pytest.mark.parametrize(
    "columns",
    [
        ("t1,t2", "0.5,1.5", "1,2.75"),
        ("bis,von", "1.5,0.5", "2.75,1"),
        ("Anfang,Ende", "0:00.5,0:01.5", "0:01,0:02.75"),
        ("in,out", "500,1500", "1000,2750"),
        ("sentence_start,sentence_end", "0.5,1.5", "1,2.75"),
        ("position,duration", "0.5,1", "1,1.75"),
    ],
)
def test_an_unknown_pair_that_fits_as_segments_stops(table, columns):
    with pytest.raises(SerError, match="fit as segments"):
        table(*columns).scan()
    assert table(*columns).scan(ignore=columns[0]).labels() == WHOLE


def test_an_unknown_pair_is_read_once_it_is_named(table):
    assert table("t1,t2", "0.5,1.5", "1,2.75").scan(start="t1", end="T2").labels() == SEGMENTS


@pytest.mark.parametrize(
    "columns",
    [
        ("duration,created_at", "3.0,2024-01-01 10:00", "3.0,2024-01-01 10:05"),
        ("x,duration", "0,3.0", "0,3.0"),
        ("offset,duration", "0.3,3.0", "61.5,3.0"),
        ("from,to", "0.3,3.3", "12,15"),
        ("wer,duration", "0.2,3.0", "0.3,3.0"),
        ("block,seconds", "1,3.0", "2,3.0"),
        ("is_noisy,keep", "0,1", "0,1"),
        ("sad,calm", "0.2,0.8", "0.1,0.9"),
        ("jitter,shimmer", "0.02,0.8", "0.01,1.1"),
        ("valence,arousal", "1,2.5", "1.5,3"),
        ("a1_A,a1_V,a1_D", "1.5,2.5,4.0", "1.0,2.0,4.5"),
        ("down_votes,up_votes", "0,2", "0,2"),
        ("low,high", "4,9", "5,7"),
        ("from,to", "1990,1994", "2001,2002"),
        ("from,to", "anna,ben", "ben,anna"),
        ("start_time,end_time", *["2024-01-01 10:00:00,2024-01-01 10:00:03"] * 2),
    ],
)
def test_other_columns_stop_nothing_and_are_named(table, columns):
    folder = table(*columns).scan()
    assert folder.labels() == WHOLE
    assert f"Ignored columns: {columns[0].replace(',', ', ')}." in folder.account


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (("start,end", "500,1500", "1000,2750"), "If they are milliseconds"),
        (("start_sample,end_sample", "0,8000", "0,9000"), "start_sample is not in seconds"),
    ],
)
def test_times_in_an_unknown_unit_are_the_tables_fault(table, columns, message):
    with pytest.raises(SerError, match=f"t.csv.*{message}"):
        table(*columns).scan()


@pytest.mark.parametrize("number_format", ["h:mm", "h:mm AM/PM", "[h]:mm:ss", "hh:mm:ss"])
def test_minutes_that_a_workbook_took_for_hours(tmp_path, number_format):
    book = openpyxl.Workbook()
    book.active.append(["file", "label", "start", "end"])
    book.active.append(["a", "sad", datetime.time(0, 58), datetime.time(1, 2)])
    for cell in book.active[2][2:]:
        cell.number_format = number_format
    book.save(tmp_path / "t.xlsx")
    assert Folder(tmp_path).record("a.wav", seconds=63).scan().labels() == {"a@58-62": "sad"}


@pytest.mark.parametrize("first", ["00:01:00,00:02:00", "12:01:00 AM,12:02:00 AM"])
def test_minutes_that_a_spreadsheet_saved_as_hours(table, first):
    folder = table("start,end", first, "00:01:00,00:02.8").scan()
    assert folder.labels() == {"a@1-2": "sad", "b@1-2.8": "calm"}
    assert "spreadsheet" in folder.account


def test_whole_minutes_that_fit_stay_minutes_or_else_stop(table):
    regular = table("start,end", "0:00:00,0:01:00", "0:01:00,0:02:00", seconds=120)
    assert regular.scan().labels() == {"a@0-60": "sad", "b@60-120": "calm"}
    with pytest.raises(SerError, match="both readings fit"):
        table("start,end", "0:00:00,0:01:00", "0:00:00,0:02:00", seconds=120).scan()
