from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.errors import SerError
from ser.metadata.manifest import concerns
from ser.splits.folds import assign
from ser.splits.settings import FoldSettings


def manifest(speakers=4, labels="ab", takes=3):
    keys = product(range(speakers), labels, range(takes))
    clips = pd.DataFrame(
        [
            {"id": f"s{who}{label}{take}", "speaker": f"s{who}", "label": label}
            for who, label, take in keys
        ]
    )
    return clips.assign(
        corpus="one",
        path="wav/" + clips["id"] + ".wav",
        start=np.nan,
        end=np.nan,
        session=clips["speaker"],
        audio_hash=[f"{n:04}" for n in np.random.default_rng(0).permutation(len(clips))],
    )


def split(clips, scheme="speaker", count=10, seed=0, **settings):
    known = {"speakers_known": (clips["speaker"] != "").all()}
    table, record = assign(clips, known, FoldSettings(scheme, count, **settings), seed)
    assert table["id"].tolist() == clips["id"].tolist()
    return pd.Series(table["fold"].to_numpy(), clips.index), record


@pytest.fixture
def from_file(tmp_path):
    def read(clips, ids, folds):
        pd.DataFrame({"id": ids, "fold": folds}).to_csv(tmp_path / "folds.csv", index=False)
        return split(clips, "file", file=str(tmp_path / "folds.csv"))

    return read


@pytest.mark.parametrize(("speakers", "count", "sizes"), [(4, 10, [6] * 4), (7, 3, [18, 12, 12])])
def test_speakers_are_held_out_whole_in_balanced_folds(speakers, count, sizes):
    folds, record = split(clips := manifest(speakers), count=count)
    assert folds.groupby(clips["speaker"]).nunique().max() == 1
    assert folds.value_counts().tolist() == sizes
    assert (record["count"], record["speakers_overlap"]) == (len(sizes), False)


def test_sessions_are_held_out_whole():
    clips = manifest().replace({"session": {"s1": "s0", "s3": "s2"}})
    folds, record = split(clips)
    assert folds.groupby(clips["session"]).nunique().max() == 1
    assert record["count"] == 2


def test_speaker_folds_follow_the_audio_alone():
    clips = manifest(7)
    renamed = clips.assign(
        **{c: clips[c].str.translate(str.maketrans("0123", "9876")) for c in ("id", "session")},
        label=np.random.default_rng(0).permutation(clips["label"]),
    ).sample(frac=1, random_state=0)
    assert split(renamed, count=3)[0].sort_index().equals(split(clips, count=3)[0])


def test_stratified_folds_share_out_each_class_by_seed():
    folds, record = split(clips := manifest(5, "abc"), "stratified", 5)
    assert (pd.crosstab(folds, clips["label"]) == 3).all(axis=None)
    assert record["speakers_overlap"]
    assert folds.equals(split(clips[::-1], "stratified", 5)[0].sort_index())
    assert not folds.equals(split(clips, "stratified", 5, seed=1)[0])


@given(
    st.sampled_from(["speaker", "stratified"]),
    st.lists(st.integers(0, 47), min_size=5, max_size=5, unique=True),
)
def test_shared_audio_stays_in_one_fold(scheme, picked):
    clips, twins, overlapping = manifest(8), picked[:2], picked[2:]
    clips.loc[twins, "audio_hash"] = "same"
    clips.loc[overlapping, "path"] = "talk.wav"
    clips.loc[overlapping, ["start", "end"]] = [[0, 9], [1, 2], [8, np.nan]]
    folds, _ = split(clips, scheme)
    assert folds[twins].nunique() == folds[overlapping].nunique() == 1


def test_segments_that_only_touch_may_part():
    clips = manifest().assign(path="talk.wav", start=np.arange(24.0), end=np.arange(24.0) + 1)
    assert split(clips)[1]["count"] == 4


@pytest.mark.parametrize(
    ("given_folds", "expected"),
    [
        ([0, "7.0e+00", -1, "7,0"], [0, 7, -1, 7]),
        (["fold10", "Fold2", "fold2", "fold1"], [3, 2, 2, 1]),
        (["train", "train", "test", "train"], [-1, -1, 1, -1]),
    ],
)
def test_a_folds_table_by_id_or_file_name(from_file, given_folds, expected):
    clips = manifest()
    for ids in (clips["id"], clips["id"] + ".wav", clips["path"]):
        folds, record = from_file(clips, ids, np.repeat(given_folds, 6))
        assert folds.tolist() == np.repeat(expected, 6).tolist()
        assert not record["speakers_overlap"]


def test_faults_in_a_folds_table_are_named(from_file):
    clips, folds = manifest(), [1, 2] * 12
    with pytest.raises(SerError, match="s0a0 has no row"):
        from_file(clips, clips["id"][1:], folds[1:])
    with pytest.raises(SerError, match="s0a0 is in folds"):
        from_file(clips, [*clips["id"], "s0a0"], [*folds, 2])
    for typo in ("l", "", 1.5, -2):
        with pytest.raises(SerError, match="line 2: the fold is"):
            from_file(clips, clips["id"], [typo, *folds[1:]])
    with pytest.raises(SerError, match="hold out no clips"):
        from_file(clips, clips["id"], -1)
    assert "extra" in from_file(clips, [*clips["id"], "extra"], [*folds, 2])[1]["notes"][0]
    clips.loc[:1, "audio_hash"] = "same"
    with pytest.raises(SerError, match=r"(?s)share audio.*s0a0, s0a1"):
        from_file(clips, clips["id"], folds)


def test_a_split_is_checked_as_train_against_each_held_out_part(from_file):
    clips, parts = manifest(), ["train"] * 12 + ["dev", "test"] * 6
    folds, record = from_file(clips, clips["id"], parts)
    assert (folds.tolist(), record["speakers_overlap"]) == ([-1] * 12 + [1] * 12, False)
    assert from_file(clips, clips["id"], ["dev", *parts[1:]])[1]["speakers_overlap"]
    clips.loc[12, "label"] = "rare"
    assert "dev part has rare" in from_file(clips, clips["id"], parts)[1]["notes"][-1]
    clips.loc[13::2, "label"] = "rare"
    with pytest.raises(SerError, match="test part has a class that train has"):
        from_file(clips, clips["id"], parts)


def test_training_on_one_corpus_and_testing_on_another():
    clips = manifest()
    clips.loc[18:, "corpus"] = "two"
    folds, record = split(clips, "corpus", test=("two",))
    assert (folds.tolist(), record["count"]) == ([-1] * 18 + [1] * 6, 1)
    assert split(clips, "corpus")[0].tolist() == [1] * 18 + [2] * 6  # Each in turn.
    with pytest.raises(SerError, match="two or more corpora"):
        split(manifest(), "corpus")
    for test in (("one", "two"), ("tow",)):
        with pytest.raises(SerError, match=r"folds\.test"):
            split(clips, "corpus", test=test)
    clips.loc[[0, 23], "label"] = ["bored", "calm"]
    with pytest.raises(SerError, match="bored: null, calm: null"):
        split(clips, "corpus", test=("two",))


def test_unknown_speakers_need_stratified_folds():
    clips = manifest().assign(speaker="", session="")
    with pytest.raises(SerError, match=r"no speaker is known.*stratified"):
        split(clips)
    assert split(clips, "stratified")[1]["speakers_overlap"]


def test_designs_that_cannot_be_scored_are_refused():
    clips = manifest()
    for hopeless, cause in (
        (clips.assign(label="a"), "only one class"),
        (manifest(1), "two or more speakers"),
        (clips.assign(label=clips["speaker"]), "labels follow the speaker"),
        (clips.assign(label=["b"] + ["a"] * 23), "fewer than two classes"),
    ):
        with pytest.raises(SerError, match=cause):
            split(hopeless)


def test_weak_designs_are_noted(capsys):
    clips = manifest()
    assert concerns(clips) == split(clips)[1]["notes"] == []
    by_speaker = clips.assign(label=["a"] * 12 + ["b"] * 12)
    assert "labels follow the speaker" in concerns(by_speaker)[0]
    clips.loc[:1, "label"] = "rare"
    assert "Only one speaker has the class rare (s0)" in concerns(clips)[0]
    assert split(clips)[1]["notes"][0] in capsys.readouterr().err


def test_a_folds_table_that_the_scheme_passes_over_is_named():
    _, record = split(manifest(), "speaker", file="folds.csv")
    assert record["notes"] == ["folds.file is not used, as folds.scheme is speaker, not file."]
