import numpy as np
import pandas as pd
import pytest

from ser.errors import SerError
from ser.splits.folds_table import read_folds
from tests.own_folders import Folder

NAMES = ["a", "b", "c", "d"]
WHOLE_FILES = pd.DataFrame(
    {"id": NAMES, "path": [f"{name}.wav" for name in NAMES], "corpus": "own"}
).assign(start=np.nan, end=np.nan)


@pytest.fixture
def read(tmp_path):
    def read(*lines, manifest=WHOLE_FILES, **columns):
        Folder(tmp_path).write("t.csv", *lines)
        given, read.notes = read_folds(tmp_path / "t.csv", manifest, columns)
        return {name: values.tolist() for name, values in given.items()}

    return read


def rows(values):
    return [f"{name},{value}" for name, value in zip(NAMES, values.split(), strict=True)]


@pytest.mark.parametrize("header", ["split", "fold", "Split_Set", "usage"])
@pytest.mark.parametrize(
    "values",
    [
        "train dev test test",
        "Train Development Test1 Test2",
        "training validation eval eval",
        "TRAIN eval test held-out",
        "trn val tst tst",
    ],
)
def test_a_split_is_never_two_folds(read, header, values):
    expected = {"fold": [-1, 1, 1, 1], "split": ["train", "dev", "test", "test"]}
    assert read(f"id,{header}", *rows(values)) == expected


def test_without_a_test_part_dev_is_scored(read):
    assert read("id,split", *rows("train train val val"))["split"] == ["train"] * 2 + ["test"] * 2
    assert "no test part" in read.notes[0]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("train dev test tset", "line 5: split is 'tset'"),
        ("train 1 2 test", "line 3: split is '1'"),
        ("train trainval test test", "'trainval'"),
        ("train dev eval test", "'eval'"),
        ("dev dev test test", "no clip in train"),
        ("tr tr cv tt", "would train each other's models"),
        ("train train Validierung Prüfung", "would train each other's models"),
    ],
)
def test_a_mix_that_is_no_split_stops(read, values, message):
    with pytest.raises(SerError, match=message):
        read("id,split", *rows(values))


def test_a_split_beside_folds_keeps_its_test_part_out_of_training(read):
    table = ["id,fold,split", *rows("1,train 2,train 1,test 2,test")]
    assert read(*table)["fold"] == [-1, -1, 1, 1]
    assert read(*table, ignore="split") == {"fold": [1, 2, 1, 2]}


def test_a_split_for_each_fold(read):
    first, second = rows("1,test 1,test 1,train 1,train"), rows("2,train 2,train 2,test 2,test")
    assert read("id,fold,split", *first, *second) == {"fold": [1, 1, 2, 2]}


def test_the_label_table_itself(read, tmp_path):
    table = [
        "id,Datei,mood,t1,t2,split",
        "1,talk.wav,sad,0,1.5,train",
        "2,talk.wav,calm,1.5,2,dev",
        "3,talk.wav,NA,2,2.5,",
        "4,talk.wav,sad,2.5,3,test",
        "5,01.wav,calm,,,train",
        "6,ben/01.wav,calm,,,test",
    ]
    columns = {"file": "Datei", "label": "mood", "start": "t1", "end": "t2"}
    folder = Folder(tmp_path).record("talk.wav", "01.wav").write("t.csv", *table).scan(**columns)
    given = read(*table, manifest=folder.clips.assign(corpus="own"), **columns)
    assert dict(zip(folder.clips["id"], given["split"], strict=True)) == {
        "01": "train",
        "talk@0-1.5": "train",
        "talk@1.5-2": "dev",
        "talk@2.5-3": "test",
    }


def test_numbers_under_a_splits_header_are_folds_with_a_note(read):
    assert read("id,split", *rows("0 0 1 2")) == {"fold": [0, 0, 1, 2]}
    assert "These are folds" in read.notes[0]
