import io
import json

import pytest

from ser.errors import SerError
from ser.prediction.output import write_csv
from ser.prediction.results import Prediction, Segment, Vocabulary
from tests.own_folders import Folder

LABELS = {"a": "sad", "b": "calm"}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "corpus")


def quoted(value):
    return '"' + json.dumps(value).replace('"', '""') + '"'


def test_hugging_face_tables_mean_the_files_of_their_own_folder(folder):
    folder.record("train/1.wav", "train/more/2.wav", "test/1.wav")
    folder.write(
        "train/metadata.csv", "file_name,label,speaker_id", "1.wav,sad,x", "more/2.wav,sad,x"
    )
    folder.write(
        "test/metadata.jsonl",
        '{"file_name": "1.wav", "label": "calm", "speaker_id": 8}',
        '{"file_name": "2.wav", "label": "calm", "speaker_id": 8}',
    )
    assert folder.scan().rows("path", "label", "speaker") == [
        ("train/more/2.wav", "sad", "x"),
        ("test/1.wav", "calm", "8"),
        ("train/1.wav", "sad", "x"),
    ]
    assert folder.problems == ["test/metadata.jsonl, record 2: there is no file 2.wav."]


def test_a_table_for_each_part_of_a_split(folder):
    folder.record("a.wav", "b.wav").write("train.csv", "file,label", "a,sad")
    assert folder.write("dev.csv", "file,label", "b,calm").scan().labels() == LABELS


def test_kaldi_folders(folder):
    folder.record("wav/a.wav", "wav/b.wav")
    ran = folder.root / "ran"
    folder.write("data/train/wav.scp", "r1 wav/a.wav", f"r2 touch {ran} |")
    folder.write("data/train/segments", "u1 r1 0.5 1.5", "u2 r1 1.5 3", "u3 r2 0 1")
    folder.write("data/train/utt2emo", "u2 calm", "u1 sad", "u3 sad")
    folder.write("data/train/utt2spk", "u1 ann", "u2 bob", "u3 bob")
    folder.write("data/test/wav.scp", f"b\t{folder.root}/wav/b.wav")
    folder.write("data/test/utt2emo", "b sad").write("data/test/utt2spk", "b b")
    expected = [("a@0.5-1.5", "sad", "ann"), ("a@1.5-3", "calm", "bob")]
    assert folder.scan(pattern="{speaker}.wav").rows("id", "label", "speaker")[:2] == expected
    assert folder.labels()["b"] == "sad"
    assert "is a command, which ser never runs" in folder.problems[0]
    assert not ran.exists()
    assert Folder(folder.root / "data/train").scan().rows("id", "label", "speaker") == expected
    assert Folder(folder.root / "data/test").scan().rows("id", "speaker") == [("b", "")]


@pytest.mark.parametrize("labels", [None, "data/wav.SCP"])
def test_kaldi_files_may_be_named_in_capitals(folder, labels):
    folder.record("wav/a.wav").write("data/wav.SCP", "r wav/a.wav")
    folder.write("data/SEGMENTS", "u r 0 1", "v r 1 3").write("data/Utt2Emo", "u sad", "v calm")
    assert folder.scan(labels).labels() == {"a@0-1": "sad", "a@1-3": "calm"}
    assert "Ignored tables" not in folder.account


def test_label_studio_csv(folder):
    regions = [
        {"start": 0, "end": 1, "labels": ["Sad"]},
        {"start": 1, "end": 2, "labels": ["calm"]},
    ]
    folder.record("my take (1).wav", "x/b c.wav", "c.wav", "d.wav", "e.wav").write(
        "export.csv",
        "annotation_id,audio,id,lead_time,tone",
        f"1,/data/upload/1/0a1b2c30-my_take_1.wav,1,2.5,{quoted(regions)}",
        "2,/data/local-files/?d=audio/x/b%20c.wav,2,2.5,sad",
        f"3,s3://bucket/audio/c.wav,3,2.5,{quoted({'choices': ['sad', 'calm']})}",
        "4,/data/upload/1/0a1b2c31-d.wav,4,2.5,",
    )
    expected = {"b c": "sad", "my take (1)@0-1": "sad", "my take (1)@1-2": "calm"}
    assert folder.scan().labels() == expected
    assert folder.problems == ["export.csv, line 4: c.wav has 2 labels: calm, sad."]
    assert "d.wav, e.wav" in folder.notes[0]


def test_a_known_header_beats_label_studios_other_column(folder):
    rows = ["1,a.wav,sad,yes", "2,b.wav,calm,yes", "3,c.wav,calm,no"]
    folder.record("a.wav", "b.wav", "c.wav").write("t.csv", "annotation_id,audio,emotion,ok", *rows)
    assert folder.scan().labels() == LABELS | {"c": "calm"}


def test_label_studio_json(folder):
    def task(name, *results, **annotation):
        result = [{"from_name": control, "value": value} for control, value in results]
        guess = {"result": [{"from_name": "emotion", "value": {"choices": ["guessed"]}}]}
        annotations = [{"id": 1, "result": result, **annotation}]
        return {"data": {"audio": name}, "annotations": annotations, "predictions": [guess]}

    span = {"start": 1, "end": 2.5}
    tasks = [
        task("a.wav", ("emotion", {"choices": ["sad"]}), ("speaker", {"choices": ["ann"]})),
        task(
            "b.wav", ("speaker", span | {"labels": ["bob"]}), ("emotion", span | {"choices": ["x"]})
        ),
        task("c.wav", ("emotion", {"choices": ["sad"]}), was_cancelled=True),
    ]
    folder.record("a.wav", "b.wav", "c.wav").write("project-1.json", json.dumps(tasks, indent=1))
    rows = folder.scan().rows("id", "label", "speaker")
    assert rows == [("a", "sad", "ann"), ("b@1-2.5", "x", "bob")]


def test_predictions_read_back_as_labels(folder):
    segments = [Segment(0, 1, "sad", {}), Segment(1.5, 2.5, "-1", {})]
    predictions = [
        Prediction("corpus/a.wav", "sad", segments=segments),
        Prediction("corpus/b.wav", "calm"),
        Prediction("corpus/c.wav", "no speech"),
    ]
    write_csv(predictions, Vocabulary(["sad", "calm"]), text := io.StringIO())
    folder.record("a.wav", "b.wav", "c.wav").write("out.csv", text.getvalue()).scan()
    assert folder.labels() == {"a@0-1": "sad", "a@1.5-2.5": "-1", "b": "calm"}
    assert not folder.problems
    assert "no speech" in folder.notes[0]


def test_only_classes_become_classes(folder):
    cells = ["1", "1.0", "01", "2", "NA", "#N/A", "['2']", quoted({"1": 3, "2": 1}), "[sigh]"]
    folder.record(*(f"c{n}.wav" for n in range(len(cells))), seconds=1)
    folder.write("t.csv", "file,label", *(f"c{n},{cell}" for n, cell in enumerate(cells)))
    assert list(folder.scan().labels().values()) == ["1", "1", "1", "2", "2", "[sigh]"]
    assert len(folder.problems) == 3


@pytest.mark.parametrize("ratings", [(1, 2.5, 3, 3), (12, 57, 83, 40)])
def test_ratings_are_refused(folder, ratings):
    folder.record(*(f"c{n}.wav" for n in range(4)), seconds=1)
    folder.write("t.csv", "file,label", *(f"c{n},{value}" for n, value in enumerate(ratings)))
    with pytest.raises(SerError, match="label holds ratings"):
        folder.scan()


@pytest.mark.parametrize("above", ["", "corpus/", "/home/me/data/", "C:\\data\\"])
@pytest.mark.parametrize("others", [["01.wav"], ["01.wav", "ben/02.wav"], ["anna/01.wav"]])
def test_a_missing_file_is_not_another_folders(folder, above, others):
    folder.record("anna/03.wav", *others, seconds=1)
    folder.write("t.csv", "file,label", f"{above}anna/03.wav,sad", f"{above}ben/01.wav,calm")
    assert folder.scan().labels() == {"03": "sad"}
    assert "there is no file" in folder.problems[0]


def test_a_bare_name_is_not_another_speakers_file(folder):
    folder.record("anna/01.wav", "anna/02.wav", "ben/03.wav", seconds=1)
    folder.write("t.csv", "file,label,speaker", "01.wav,x,ben", "02.wav,x,anna", "03.wav,y,ben")
    assert folder.scan().labels() == {"02": "x", "03": "y"}


def test_ids_whose_zeros_a_spreadsheet_dropped(folder):
    folder.record("001.wav", "010.wav").write("t.csv", "id,label", "1,x", "10,y")
    assert folder.scan().labels() == {"001": "x", "010": "y"}


def test_a_table_of_takes_keeps_speakers_from_becoming_classes(folder):
    folder.record("ann/1.wav", "bob/1.wav").write("t.csv", "who,take,mood", "ann,1,x", "bob,1,y")
    with pytest.raises(SerError, match="Its columns are: who, take, mood"):
        folder.scan()


def test_files_that_were_moved_into_one_folder_are_found(folder):
    folder.record("a.wav", "b.wav").write("t.csv", "file,label", "ann/a.wav,sad", "bob/b.eaf,calm")
    assert folder.scan().labels() == LABELS


def test_a_table_of_missing_files_is_blamed(folder):
    with pytest.raises(SerError, match=r"line 2: there is no file x\.wav") as error:
        folder.record("a.wav").write("t.csv", "file,label", "x.wav,sad").scan()
    assert "Expected audio" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("t.csv", ["Datei;Gefühl", "a.wav;sad", "b.wav;calm"]),
        ("t.csv", ["file,valence", "a,1.5", "b,3"]),
        ("list.txt", ["ann/a.wav sad", "bob/b.wav calm"]),
        ("results/out.csv", ["file,label", "a,sad", "b,calm"]),
        ("t.json", ['{"a.wav": "sad", "b.wav": "calm"}']),
    ],
)
def test_folders_are_no_labels_while_a_table_names_the_files(folder, name, lines):
    folder.record("ann/a.wav", "bob/b.wav").write(name, *lines)
    with pytest.raises(SerError, match=f"{name} names the files"):
        folder.scan()
    assert folder.scan(pattern="{label}/*").labels() == {"a": "ann", "b": "bob"}
    assert f"Ignored tables: {name}." in folder.account


@pytest.mark.parametrize(
    "lines",
    [
        ["speaker,gender,age", "ann,f,30"],
        ["id,label", "0,sad", "1,calm"],
        ["file,duration,created_at", "a.wav,3,2024-01-01"],
        ["file,mood", "a.wav,Sad", "b.wav,calm"],
        ["file,size_bytes,num_channels,bit_depth", "a.wav,48044,1,8"],
        ["sad/a.wav", "calm/b.wav"],
        [f"{'0f' * 16}  sad/a.wav", f"{'e1' * 16}  calm/b.wav"],
    ],
)
def test_a_table_that_changes_no_label_stops_nothing(folder, lines):
    folder.record("sad/a.wav", "calm/b.wav").write("t.csv", *lines).write("sad/a.txt", "a.wav x")
    assert folder.scan().labels() == LABELS
    assert folder.account.endswith("folders: calm, sad.\nIgnored tables: t.csv.")


def test_a_speaker_sheet_whose_ids_fit_files_stops_nothing(folder):
    folder.record("sad/1.wav", "calm/2.wav").write("actors.csv", "id,town", "1,Ulm", "2,Kiel")
    assert folder.scan().labels() == {"1": "sad", "2": "calm"}


def test_a_table_of_speakers_joins_class_folders(folder):
    folder.record("sad/a.wav", "calm/b.wav").write("t.csv", "file,speaker", "a,ann", "b,bob")
    assert folder.scan().rows("label", "speaker") == [("sad", "ann"), ("calm", "bob")]


@pytest.mark.parametrize(
    "names", [("train", "test"), ("wav_train", "wav_dev"), ("Actor_01", "Actor_02"), ("ann", "bob")]
)
def test_splits_and_speakers_are_no_classes(folder, names):
    folder.record(*(f"{name}/1.wav" for name in names)).write("t.csv", "speaker", "Ann", "Bob")
    with pytest.raises(SerError, match=r"parts of a split|named like speakers"):
        folder.scan()


def test_class_folders_inside_a_split(folder):
    assert folder.record("train/sad/a.wav", "test/calm/b.wav").scan().labels() == LABELS


def test_sessions_come_from_a_column_or_the_pattern(folder):
    folder.record("s1/ann_a.wav", "s1/bob_b.wav", "s2/cem_c.wav", "s2/dan_d.wav", seconds=1)
    rows = ["ann_a,x,one", "bob_b,y,one", "cem_c,x,two", "dan_d,y,two"]
    folder.write("t.csv", "file,label,Session", *rows)
    assert list(folder.scan(pattern="{speaker}_*").clips["session"]) == ["one", "one", "two", "two"]
    folder.scan(pattern="{session}/{speaker}_{label}")
    assert list(folder.clips["session"]) == ["s1", "s1", "s2", "s2"]


def test_chosen_columns_settle_a_doubt(folder):
    folder.record("a.wav", "b.wav").write("t.csv", "file,label,emotion", "a,0,sad", "b,1,calm")
    assert folder.scan(label="Emotion").labels() == LABELS
    assert folder.scan(ignore=["label"]).labels() == LABELS
    with pytest.raises(SerError, match=r"no column who, given for speaker.*file, label, emotion"):
        folder.scan(label="emotion", speaker="who")


@pytest.mark.parametrize(
    "tables",
    [
        {"out.jsonl": ['{"file": "a", "label": "calm"}', '{"file": "c", "label": "calm"}']},
        {"sad/review.csv": ["file,label", "a,noisy"]},
        {
            "sad/i.csv": ["file,category", "a,read", "b,free"],
            "calm/i.csv": ["file,category", "c,x"],
        },
    ],
)
def test_predictions_and_notes_do_not_replace_class_folders(folder, tables):
    folder.record("sad/a.wav", "sad/b.wav", "calm/c.wav")
    for name, lines in tables.items():
        folder.write(name, *lines)
    with pytest.raises(SerError, match="names the files"):
        folder.scan()


def test_each_speakers_own_table_gives_the_labels(folder):
    folder.record("ann/a.wav", "bob/b.wav")
    folder.write("ann/t.csv", "file,label", "a,sad").write("bob/t.csv", "file,emotion", "b,calm")
    assert folder.scan().labels() == LABELS


@pytest.mark.parametrize(
    ("lines", "pattern"),
    [
        (["file,label,speaker", "01_a,01,01", "02_a,01,02", "01_b,02,01", "02_b,02,02"], None),
        (["file,speaker", "01_a,01", "02_a,02", "01_b,01", "02_b,02"], None),
        (["speaker,age", "01,30", "02,40"], "{speaker}_*"),
    ],
)
def test_classes_that_are_numbered_like_the_speakers(folder, lines, pattern):
    folder.record("01/01_a.wav", "01/02_a.wav", "02/01_b.wav", "02/02_b.wav").write("t.csv", *lines)
    expected = [("01", "01"), ("01", "02"), ("02", "01"), ("02", "02")]
    assert folder.scan(pattern=pattern).rows("speaker", "label") == expected


def test_row_numbers_do_not_beat_a_column_of_file_names(folder):
    folder.record("1.wav", "2.wav").write("t.csv", "id,Datei,label", "1,2.wav,sad", "2,1.wav,calm")
    with pytest.raises(SerError, match="id or Datei could be the file column"):
        folder.scan()
    assert folder.scan(file="Datei").labels() == {"1": "calm", "2": "sad"}
    folder.write("t.csv", "id,Datei,label", "1,1.wav,sad", "2,2.wav,calm")
    assert folder.scan().labels() == {"1": "sad", "2": "calm"}
