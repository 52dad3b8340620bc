import pytest

from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.listing import list_corpus


@pytest.fixture
def scan(tmp_path):
    """Lists files in `audio/`. A table is written beside that folder."""

    def listed(names, table=None, pattern=None):
        for name in names:
            (tmp_path / "audio" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "audio" / name).write_text(name, encoding="utf-8")
        labels = tmp_path / "labels.csv"
        labels.write_text(table or "", encoding="utf-8")
        source = Source(labels=str(labels) if table else None, pattern=pattern)
        return list_corpus(tmp_path / "audio", source)

    return listed


def rows(clips, *columns):
    return clips[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    "written",
    [
        "x/né.wav",
        "x\\né.wav",
        "./x/né.wav",
        "audio/x/né.wav",
        "C:\\Users\\me\\audio\\x\\né.wav",
        "né.wav",
        "né",
        "X/NÉ.WAV",
    ],
)
def test_paths_are_found_however_written(scan, written):
    on_disk = "x/ne\N{COMBINING ACUTE ACCENT}.wav"
    clips, record = scan([on_disk], f"path,label\n{written},sad")
    assert rows(clips, "id", "path") == [["né", on_disk]]
    assert not record["problems"] + record["notes"]


def test_classes_and_speakers_ignore_case(scan):
    table = "File,Emotion,Speaker ID\na,Happy,Ann\nb,happy ,007\nc,HAPPY,8\nd,happy,ann"
    clips, _ = scan(["a.wav", "b.wav", "c.wav", "d.wav"], table)
    assert set(clips["label"]) == {"happy"}
    assert clips["speaker"].tolist() == ["Ann", "007", "8", "Ann"]


def test_every_fault_of_a_table_is_named(scan):
    names = ["ok.wav", "twice.wav", "blank.wav", "unlisted.wav", "x/1.wav", "y/1.wav"]
    lines = ["ok,a", "ok.wav,A", "gone.wav,a", "twice,a", "twice,b", "blank,", "1.wav,a", "z/1,a"]
    clips, record = scan(names, "\n".join(["file,label", *lines]))
    assert clips["id"].tolist() == ["ok"]
    causes = ["line 4: there is no file", "has no label", "x/1.wav or y/1.wav", "z/1", "2 labels"]
    for cause, problem in zip(causes, record["problems"], strict=True):
        assert cause in problem
    assert "unlisted.wav" in record["notes"][0]


def test_segment_times(scan):
    times = ["0;1,5", "2.25E+00;0:03", "1:02,5;1:00:00", "3600;", "5;4", "soon;4", "-1;2"]
    clips, record = scan(
        ["a.wav"], "file;label;Start (s);End (s)\n" + "".join(f"a;x;{t}\n" for t in times)
    )
    assert clips["id"].tolist() == ["a@0-1.5", "a@2.25-3", "a@62.5-3600"]
    assert len(record["problems"]) == 4
    clips, _ = scan([], "file,label,start_ms,end_ms\na,x,500,1250")
    assert rows(clips, "start", "end") == [[0.5, 1.25]]
    with pytest.raises(SerError, match="no end column"):
        scan([], "file,label,start\na,x,1")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("any/ann_Sad_01.WAV", "{speaker}_{label}_*.wav"),
        ("01-sad-ann.flac", "??-{label}-{speaker}"),
        ("annsad1.wav", "{speaker:3}{label:3}*"),
        ("ann/sad/1.wav", "{speaker}/{label}/*"),
        ("sad/ann/day 1/1.wav", "{label:3}\\{speaker}\\day*\\*"),
        ("set/sad/x/y/ann.wav", "set/{label}/**/{speaker}.wav"),
        ("sad/ann/1.wav", "{speaker}/*"),
        ("sad/ann_1.wav", "{speaker}_*"),
    ],
)
def test_patterns(scan, name, pattern):
    assert rows(scan([name], pattern=pattern)[0], "speaker", "label") == [["ann", "sad"]]


def test_a_pattern_adds_speakers_to_a_table(scan):
    clips, record = scan(["ann_1.wav", "odd.wav"], "file,label\nann_1,a\nodd,b", "{speaker}_*")
    assert rows(clips, "speaker", "label") == [["ann", "a"]]
    assert "odd.wav does not match" in record["problems"][0]


@pytest.mark.parametrize("pattern", ["*.wav", "{emotion}_{speaker}", "{label}{label}", "{label}_{"])
def test_bad_patterns_are_refused(scan, pattern):
    with pytest.raises(SerError, match="The pattern"):
        scan(["a.wav"], pattern=pattern)


def test_a_folder_for_each_class(scan):
    clips, record = scan(["all/Sad/1.wav", "all/calm/1.wav", "all/calm/2.wav", "loose.wav"])
    expected = [["2", "calm"], ["all/Sad/1", "sad"], ["all/calm/1", "calm"]]
    assert rows(clips, "id", "label") == expected
    assert "loose.wav has no label" in record["problems"][0]


def test_unclear_folders_are_not_guessed(scan):
    with pytest.raises(SerError, match="Nothing says which class"):
        scan(["a.wav"])
    with pytest.raises(SerError, match="Give a pattern"):
        scan(["ann/sad/1.wav", "bob/calm/1.wav"])


def test_the_folders_one_label_table_is_used(scan, tmp_path):
    scan(["x/a.wav", "speakers.csv", "~$labels.xlsx"])
    (tmp_path / "audio/labels.tsv").write_text("file\tlabel\na\tsad")
    assert scan([])[0]["label"].tolist() == ["sad"]
    (tmp_path / "audio/old.csv").write_text("file,label\na,calm")
    with pytest.raises(SerError, match=r"labels\.tsv, old\.csv"):
        scan([])
