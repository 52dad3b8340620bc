"""Ratings, attributes and channels, from a user's tables to the listing."""

from unittest.mock import Mock

import numpy as np
import openpyxl
import pytest

from ser.corpora.settings import Source
from ser.errors import SerError
from ser.project import creation
from ser.project.arguments import corpus_of, source_of
from ser.project.documents import read_document
from tests.own_folders import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path).record("a.wav", "b.wav", "c.wav", "d.wav")


def column(folder, name):
    return [None if value != value else value for value in folder.clips[name]]


def test_ratings_as_a_spreadsheet_saves_them(folder):
    rows = ["a;sad;1,5;\N{MINUS SIGN}2", "b;;NA;0,25", "c;calm;;", "d;-;n/a;.", "Mean;;1,5;-1"]
    folder.write("t.csv", "Our study;;;", "File;Emotion;EmoAct;Stress Level", *rows)
    folder.scan(ratings=("Arousal", "stress level"))
    assert column(folder, "label") == ["sad", "", "calm"]
    assert column(folder, "rating_arousal") == [1.5, None, None]
    assert column(folder, "rating_stress_level") == [-2, 0.25, None]
    assert not folder.problems
    assert folder.notes == ["1 clip(s) left out, with no class and no rating: d.wav."]


def test_a_rating_that_is_no_number_names_its_row(folder):
    folder.write("t.csv", "file,arousal", "a,1", "b,high").scan(ratings=("arousal",))
    assert "line 3: b.wav has the arousal 'high', which is no number" in folder.problems[0]


@pytest.mark.parametrize(
    ("cells", "last", "said"),
    [
        ("1 3 5 -99", None, "taken for a missing"),
        ("1 3 5 999", None, "taken for a missing"),
        ("0 40 100 -99", None, "taken for a missing"),
        ("1 3 5 45", 45, "used as it is"),
        ("1 4 5 -1", -1, "used as it is"),
        ("5 40 80 99", 99, None),
        ("-80 0 70 -99", -99, None),
    ],
)
def test_codes_for_no_answer_are_not_averaged_in(folder, cells, last, said):
    rows = (f"{name},sad,{cell}" for name, cell in zip("abcd", cells.split(), strict=True))
    folder.write("t.csv", "file,label,pain", *rows).scan(ratings=("pain",))
    assert column(folder, "rating_pain")[-1] == last
    assert [said in note and "line 5" in note for note in folder.notes] == [True] * bool(said)


@pytest.mark.parametrize(
    ("header", "ratings", "message"),
    [
        ("file,arousal,valence", (), r"corpus.ratings=\[arousal,valence\]"),
        ("file,label,x", (), "holds ratings.*corpus.ratings"),
        ("file,arousal,x", ("arousal", "valence"), "no column for the rating valence.*arousal, x"),
        ("file,x,y", ("arousal",), "no column for the rating arousal"),
    ],
)
def test_a_message_leads_to_the_ratings(folder, header, ratings, message):
    folder.write("t.csv", header, "a,4.5,2", "b,3.5,1")
    with pytest.raises(SerError, match=message):
        folder.scan(ratings=ratings)


def test_beside_ratings_only_a_column_or_a_pattern_gives_classes(tmp_path):
    folder = Folder(tmp_path).record("day1/a.wav", "day2/b.wav")
    folder.write("t.csv", "file,arousal", "a,1", "b,2")
    assert set(folder.scan(ratings=("arousal",)).labels().values()) == {""}
    assert folder.scan(pattern="{label}/*", ratings=("arousal",)).labels()["b"] == "day2"
    folder.write("t.csv", "file,arousal,emotion", "a,1,sad", "b,2,calm")
    assert set(folder.scan(ratings=("arousal",), label="None").labels().values()) == {""}


def test_a_rating_model_s_predictions_are_a_label_table(folder):
    header = '"path","start","end","label","marks","stress","stress_low","stress_high"'
    rows = ['"a.wav","","","","",1.5,0.5,2.5', '"b.wav","","","no speech","","","",""']
    folder.write("t.csv", header, *rows, '"c.wav","","","","",2.0,1.25,2.75')
    assert folder.scan(ratings=("stress",)).rows("id", "rating_stress") == [("a", 1.5), ("c", 2)]
    assert not folder.problems
    with pytest.raises(SerError, match=r"no class in its label column.*ratings=\[stress\]"):
        folder.scan()


@pytest.mark.parametrize("name", ["fold", "Label", "p_sad", "predicted_x", "arousal_low"])
def test_a_rating_may_not_take_another_columns_name(name):
    with pytest.raises(ValueError, match="another column has that name"):
        Source(ratings=("arousal", name))


def test_the_command_line_names_ratings_and_raters(tmp_path):
    def corpus(columns, *changes):
        return corpus_of(source_of(str(tmp_path), None, None, columns, changes), changes)

    found = corpus(["Arousal=a1", "arousal=a2", "valence=v1,v2"])
    assert found.ratings == ("arousal", "valence")
    assert found.columns == {"arousal": ["a1", "a2"], "valence": "v1,v2"}
    assert corpus(["pain=P"], "corpus.ratings=pain,Stress").ratings == ("pain", "stress")
    with pytest.raises(SerError, match=r"pain is no role.*corpus.ratings=\[pain\]"):
        corpus(["pain=P"])


def test_init_finds_the_speaker_table_from_the_project(folder, monkeypatch):
    monkeypatch.chdir(folder.write("s.csv", "speaker,age").write("data/unset", "").root)
    monkeypatch.setattr(creation, "repository", Mock())
    for name, changes in (("data/unset", []), (folder.root / "s.csv", ["corpus.speakers=s.csv"])):
        project = folder.root / f"project{len(changes)}"
        creation.init(project, Source(path="."), changes)
        assert read_document(project / "params.yaml")["corpus"]["speakers"] == str(name)


def test_attributes_from_the_table_the_names_and_a_speaker_table(tmp_path):
    folder = Folder(tmp_path).record("DK_001.wav", "EN_001.wav", "EN_002.wav", "EN_003.wav")
    rows = ["DK_001,sad,lab", "EN_001,calm,home", "EN_002,sad,", "EN_003,sad,lab"]
    folder.write("t.csv", "file,label,Room", *rows)
    folder.write("people.csv", "Our actors;;", "Age;ID;Sex", "31;1;F", "25;2;M")
    folder.scan(pattern="{language}_{speaker}", attributes=("room", "language", "gender", "age"))
    assert folder.clips.filter(like="attribute_").to_numpy().tolist() == [
        ["lab", "DK", "F", "31"],
        ["home", "EN", "F", "31"],
        ["", "EN", "M", "25"],
        ["lab", "EN", "", ""],
    ]
    assert "Speaker table people.csv" in folder.account and "Ignored tables" not in folder.account


def test_a_speaker_table_must_be_of_use(folder):
    folder.write("t.csv", "file,label,speaker", "a,sad,ann", "b,calm,bob")
    named = {"speakers": str(folder.root / "s.txt"), "attributes": ("age",)}
    for rows, message in (
        (["speaker,age", "ann,30", "Ann,31"], "ann has 2 values of age"),
        (["speaker,age", "eve,30"], "names none of the corpus's speakers, who are ann, bob"),
        (["speaker,years", "ann,30"], "no column that corpus.attributes names"),
    ):
        with pytest.raises(SerError, match=message):
            folder.write("s.txt", *rows).scan("t.csv", **named)
    assert column(folder.scan("t.csv", **named, age="years"), "attribute_age") == ["30", ""]
    with pytest.raises(SerError, match=r"names height, which no clip.*corpus.speakers"):
        folder.scan("t.csv", attributes=("height",))


def test_a_workbook_may_have_a_sheet_of_speakers(folder):
    book = openpyxl.Workbook()
    for row in (["file", "speaker", "arousal"], ["a", 7, 1.5], ["b", 8, 2]):
        book.active.append(row)
    sheet = book.create_sheet("People")
    for row in (["speaker", "gender"], ["007", "f"], ["008", "m"]):
        sheet.append(row)
    book.save(folder.root / "study.xlsx")
    folder.scan(ratings=("arousal",), attributes=("gender",))
    assert folder.rows("rating_arousal", "attribute_gender") == [(1.5, "f"), (2, "m")]


def test_attributes_beside_class_folders(tmp_path):
    folder = Folder(tmp_path).record("sad/a.wav", "calm/b.wav")
    folder.write("info.csv", "file,accent", "a,north", "b,south").scan(attributes=("accent",))
    assert folder.rows("label", "attribute_accent") == [("sad", "north"), ("calm", "south")]


def test_a_session_that_is_an_attribute_still_groups_the_folds(folder):
    folder.write("t.csv", "file,label,speaker,session", "a,x,ann,1", "b,y,bob,1", "c,y,eve,2")
    folder.scan(attributes=("session",))
    assert column(folder, "session") == column(folder, "attribute_session") == ["1", "1", "2"]


def test_a_channel_column_changes_nothing_for_mono_files(folder):
    folder.write("t.csv", "file,label,channel", "a,sad,A", "b,calm,B").scan()
    assert folder.labels() == {"a": "sad", "b": "calm"} and "channel" not in folder.clips
    assert np.array_equal(folder.scan(channel="channel").clips["channel"], [1, 2])
