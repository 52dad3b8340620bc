"""The forms in which users bring their own segments, and whose recording they are."""

from pathlib import Path

import pandas as pd
import pytest
from praatio import textgrid
from pympi.Elan import Eaf

from ser.errors import SerError
from ser.metadata.segments.assignment import assign

TURNS = [(0.5, 2.0, "Ann", None), (1.5, 62.25, "Bob", None), (63.0, 64.0, "Ann", None)]
RTTM = """;; made by a diariser
SPKR-INFO call 1 <NA> <NA> <NA> unknown Ann <NA> <NA>
SPEAKER call 1 63.000 1.000 <NA> <NA> Ann <NA> <NA>
SPEAKER call 1   0.5 1.5 <NA> <NA> Ann 0.9
SPEAKER\tcall\t1\t1.500\t60.750\t<NA>\t<NA>\tBob\t<NA>\t<NA>
"""
TEXTS = {
    "a.rttm": RTTM,
    "rttm.txt": RTTM.replace("\n", "\r\n"),
    "a.csv": "start,end,speaker\n63,64,Ann\n0.5,2,Ann\n1.5,62.25,Bob\n",
    "german.csv": "Turns\n\nWho;Begin;End\nAnn;0,5;2\n;;\nBob;0:01,5;1:02,25\nAnn;1:03;1:04\n",
    "ms.tsv": "id\tfile\tstart_ms\tduration_ms\tspk\n1\tcall\t500\t1500\tAnn\n"
    "2\tcall\t1500\t60750\tBob\n3\tcall\t63000\t1000\tAnn\n4\tother\t0\t1000\tCy\n",
    "whisper.json": '{"text": "", "segments": [{"id": 0, "start": 0.5, "end": 2, "speaker": "Ann"},'
    '{"start": 1.5, "end": 62.25, "speaker": "Bob"}, {"start": 63, "end": 64, "speaker": "Ann"}]}',
    "audacity.txt": "0.5\t2\tAnn\n1.5\t62.25\tBob\n63\t64\tAnn\n",
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def segments(given, recording="calls/call.wav"):
    return assign(given, [recording])[recording].segments


def saved(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def rttm(*turns):
    return "".join(f"SPEAKER {turn} <NA> <NA> s <NA> <NA>\n" for turn in turns)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", TEXTS)
def test_each_kind_of_text_gives_the_same_turns(name, encoding):
    assert segments(saved(name, TEXTS[name], encoding)) == TURNS


def test_python_values_give_the_same_turns():
    table = pd.DataFrame(TURNS, columns=["Start", "End", "Speaker", "Channel"])
    for given in (TURNS, table, table.to_dict("records"), iter(segments(TURNS))):
        assert segments(given) == TURNS


def test_tiers_are_speakers_and_their_words_are_no_further_speaker():
    grid, elan = textgrid.Textgrid(), Eaf()
    for name in ("Ann", "Bob"):
        own = [(start, end, "Hello there.") for start, end, who, _ in TURNS if who == name]
        grid.addTier(textgrid.IntervalTier(name, own, 0, 70))
        elan.add_tier(f"speech@{name}", part=name)
        for start, end, _ in own:
            elan.add_annotation(f"speech@{name}", round(start * 1000), round(end * 1000))
    words = [(0.5, 1, "hello"), (1, 2, "there"), (63, 63.5, "hello"), (63.5, 64, "there")]
    grid.addTier(textgrid.IntervalTier("words", words, 0, 70))
    grid.save("a.TextGrid", "long_textgrid", includeBlankSpaces=True)
    elan.to_file("a.eaf")
    assert segments("a.TextGrid") == segments("a.eaf") == TURNS
    assert "not of words" in assign("a.TextGrid", ["a.wav"])["a.wav"].notes[0]


def test_regions_with_no_text_or_with_sentences_have_no_speaker():
    for text in ("0\t1\t\n2\t3\t\n", "0\t1\tHow can I help you?\n2\t3\tWell.\n"):
        assert segments(saved("a.txt", text)) == [(0, 1, None, None), (2, 3, None, None)]


@pytest.mark.parametrize(
    ("written", "channels"),
    [("11", [None, None]), ("00", [None, None]), ("21", [2, 1]), ("01", [1, 2]), ("AB", [1, 2])],
)
def test_rttm_names_channels_only_where_they_differ(written, channels):
    text = rttm(*(f"call {channel} {at} 1" for at, channel in enumerate(written)))
    assert [each.channel for each in segments(saved("a.rttm", text))] == channels


def test_each_recording_gets_its_own_segments_or_the_reason_why_not():
    saved("all.rttm", rttm("a 1 1 1", "my_call 1 2 1", "x/b.wav 1 3 1", "c 1 4 1"))
    names = ["A.WAV", "in/my call.mp3", "x/b.wav", "y/b.wav", "x/c.wav", "y/c.wav"]
    found = assign("all.rttm", names)
    assert [found[name].segments[0].start for name in names[:3]] == [1, 2, 3]
    assert "y/b.wav has no segments in all.rttm" in found["y/b.wav"].error
    assert all("c in all.rttm could be" in found[name].error for name in names[4:])


def test_a_lone_recording_takes_segments_of_another_name_and_says_so():
    found = assign(saved("a.rttm", rttm("waveform 1 1 1")), ["call.wav"])["call.wav"]
    assert found.segments and "waveform, which is taken to be call.wav" in found.notes[0]


def test_a_folder_holds_a_file_for_each_recording():
    saved("turns/a.rttm", rttm("a 1 1 1"))
    saved("turns/a.txt", "A transcript.")
    saved("turns/b.CSV", "start,end\n2,3\n")
    saved("turns/c.csv", "start,end\n3,2\n")
    found = assign("turns", ["a.wav", "b.wav", "c.wav", "d.wav"])
    assert [found[name].segments[0].start for name in ("a.wav", "b.wav")] == [1, 2]
    assert "c.csv, line 2" in found["c.wav"].error and "no segments" in found["d.wav"].error


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.rttm", RTTM + "SPEAKER call 1 soon 1", "Line 6 of a.rttm"),
        ("a.csv", "file,speaker\na,Ann\n", "marks no segments"),
        ("a.csv", "file,start,end\na,0,1\n,2,3\n", "line 3 names no file"),
        ("a.csv", "file,start,end,channel\na,0,1,web\n", "line 2 has the channel 'web'"),
        ("a.csv", "start,end\n0,1\n", "which of the 2 recordings"),
    ],
)
def test_a_fault_is_named(name, text, message):
    with pytest.raises(SerError, match=message):
        assign(saved(name, text), ["a.wav", "b.wav"])
