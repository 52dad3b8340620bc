"""Ids that may be one person, placeholders and sessions, from a label table to the folds."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.corpora.settings import Source
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError
from ser.metadata.speakers import namesakes
from tests.corpus_trees import folded, ingested

ONE_PERSON = [
    ["03", "3", "3.0", "3,0", "3.000e+00", "'03", "\N{FULLWIDTH DIGIT THREE}", "٣", "Speaker 3"],
    ["S04", "s4", "s-4"],
    ["spk_05", "spk 5", "SPEAKER05"],
    ["José", unicodedata.normalize("NFD", "JOSÉ"), "jose"],
    ["Müller", "Mueller", "muller"],
    ["Anna Lee", "anna_lee", "AnnaLee", "Lee, Anna"],
    ["Łukasz", "Lukasz"],
    ["2500", "2,500"],
    ["1_11", "01-11"],
    *([name] for name in ("11_1", "111", "1.1", "1.10", "30", "0", "P4", "M3", "F3", "Ann")),
    *([name] for name in ("राम", "रमा", "王", "李")),
]


def corpus(folder, speakers, sessions=None):
    """Two clips, one of each class, for each entry of `speakers`."""
    rows = []
    for at, speaker in enumerate(speakers):
        for label in ("anger", "sadness"):
            write_wav(folder / f"{label}{at}.wav", speak(label, at, 0, seconds=0.2))
            rows.append({"file": f"{label}{at}.wav", "label": label, "speaker": speaker})
            rows[-1] |= {"session": sessions[at]} if sessions else {}
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return folder


def held_out_together(manifest, record):
    """The positions in `speakers` that each speaker fold holds out."""
    clips, _ = folded(manifest, record, count=100)
    entries = clips["id"].str.extract(r"(\d+)$")[0].astype(int)
    return sorted(sorted(set(fold)) for _, fold in entries.groupby(clips["fold"]))


def test_ids_that_may_be_one_person_share_a_fold_and_others_do_not(tmp_path):
    ids = [name for person in ONE_PERSON for name in person]
    manifest, record = ingested(tmp_path, path=corpus(tmp_path / "in", ids))
    expected = [[ids.index(name) for name in person] for person in ONE_PERSON]
    assert held_out_together(manifest, record) == expected
    assert "S04 and s-4 and s4 are taken for one speaker." in record["notes"]


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.sampled_from(["", "S", "spk_", "Actor "]))
def test_a_number_is_one_speaker_however_it_is_written(one, other, prefix):
    forms = [f"{prefix}{one}", f"{prefix.upper()}{one:08}", f" {prefix}{one}.0", f"{one},00"]
    person = namesakes([*forms, f"{prefix}{other}"])
    assert len({person[form] for form in forms}) == 1
    assert (person[f"{prefix}{other}"] == person[forms[0]]) == (one == other)


@pytest.mark.parametrize(
    "placeholder", ["Unknown", "unknown_2", "NA", "n/a", "#N/A", "?", "-", "None", "nan", "-1", ""]
)
def test_speaker_folds_leave_out_a_few_clips_with_a_placeholder(tmp_path, placeholder):
    folder = corpus(tmp_path / "in", ["1", "1", "2", "2", "3", placeholder])
    manifest, record = ingested(tmp_path, path=folder)
    assert held_out_together(manifest, record) == [[0, 1], [2, 3], [4]]
    assert [line.split()[0] for line in record["skipped"]] == ["anger5", "sadness5"]
    assert any("known for 2 clip(s)" in note for note in record["notes"])
    assert not folded(manifest, record)[1]["speakers_overlap"]


def test_other_schemes_keep_them_and_say_that_speakers_may_overlap(tmp_path):
    folder = corpus(tmp_path / "in", [*"12345", "unknown"])
    manifest, record = ingested(tmp_path, speaker_folds=False, path=folder)
    manifest[["id"]].assign(fold=np.where(manifest["speaker"] == "1", 1, 2)).to_csv(
        table := tmp_path / "folds.csv", index=False
    )
    clips, folds = folded(manifest, record, "file", file=str(table))
    assert (len(clips), folds["speakers_overlap"], record["skipped"]) == (12, True, [])


def test_many_placeholders_stop_speaker_folds(tmp_path):
    manifest, record = ingested(tmp_path, path=corpus(tmp_path / "in", ["1", "2", "unknown"]))
    with pytest.raises(SerError, match=r"2 of 6 clips, too many.*stratified"):
        folded(manifest, record)


@pytest.mark.parametrize(
    ("speakers", "sessions", "expected", "note"),
    [
        ("abcd", ["1", "01", "2", "2.0"], [[0, 1], [2, 3]], "hold out whole sessions"),
        ("aabcd", ["1", "", "1", "2", "NA"], [[0, 1, 2], [3], [4]], "No session is given for d"),
        ("ab1", ["1", "2", ""], [[0], [1], [2]], "No session is given for 1"),
        ("abc", ["1", "1", "1"], [[0], [1], [2]], "only one session"),
        ("abca", ["1", "1", "2", "2"], [[0, 3], [1], [2]], "a spoke in more than one"),
        ("ABAB", ["1", "1", "2", "2"], [[0, 2], [1, 3]], "ids start again"),
    ],
)
def test_sessions_group_the_folds_if_each_speaker_has_one(
    tmp_path, speakers, sessions, expected, note
):
    manifest, record = ingested(tmp_path, path=corpus(tmp_path / "in", speakers, sessions))
    assert held_out_together(manifest, record) == expected
    assert any(note in line for line in record["notes"])


def test_an_id_in_two_of_the_users_corpora_may_be_one_person(tmp_path):
    first, second = corpus(tmp_path / "a", ["anna", "ben"]), tmp_path / "b"
    for label in ("anger", "sadness"):
        write_wav(second / label / "Anna_2.wav", speak(label, "anna", 5, seconds=0.2))
    more = {"later": Source(path=str(second), pattern="{label}/{speaker}_*")}
    manifest, record = ingested(tmp_path, name="custom", path=first, more=more)
    assert held_out_together(manifest, record) == [[0, 2], [1]]
    assert folded(manifest, record, "corpus", test=("later",))[1]["speakers_overlap"]
