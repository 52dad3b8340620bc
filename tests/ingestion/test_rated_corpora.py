"""Ratings, attributes and channels in the manifest and the folds."""

import io
import wave

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from ser.core.tables import read_record, stream_sequences
from ser.corpora.settings import Source
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError
from ser.ingestion.listing import list_corpus
from ser.ingestion.pooling import check_scales
from ser.metadata.manifest import concerns
from ser.project.check import check, print_findings
from tests.corpus_trees import folded, ingested, make_iemocap

TABLE = """file,speaker,gender,first,second,fold
0,ann,F,1,2,1
1,ann,f,2,,1
2,bob,M,4,5,2
3,bob,M,3,3,2
4,eve,Female,5,4,3
5,eve,F,1,1,3
"""
RATED = {"ratings": ("arousal",), "columns": {"arousal": ["first", "second"]}}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("rated")
    for take in range(6):
        write_wav(root / f"{take}.wav", speak("anger", take, take, 0.4))
    (root / "t.csv").write_text(TABLE)
    return root


@pytest.fixture(scope="module")
def rated(root, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    manifest, record = ingested(out, path=root, attributes=("gender",), **RATED)
    assert read_record(out / "audio.parquet")["classes"] is False
    return manifest.sort_values("id", ignore_index=True), record


def test_a_manifest_of_ratings_alone(rated):
    manifest, record = rated
    assert list(manifest)[-3:] == ["recording", "rating_arousal", "attribute_gender"]
    assert manifest["rating_arousal"].tolist() == [1.5, 2, 4.5, 3, 4.5, 1]
    assert "".join(manifest["label"] + manifest["attribute_gender"]) == "FFMMFF"
    assert record["agreement"]["arousal"]["raters"] == 2


@pytest.mark.parametrize("scheme", ["speaker", "stratified", "file", "corpus"])
@pytest.mark.parametrize("labels", [[""] * 6, ["a", "b", "a", "b", "", ""]])
def test_every_scheme_folds_clips_without_a_class(rated, root, scheme, labels):
    manifest = rated[0].assign(label=labels, corpus=rated[0]["speaker"])
    clips, _ = folded(manifest, rated[1], scheme, 3, file=str(root / "t.csv"))
    assert clips["fold"].value_counts().tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([3, 3, 3, 3, np.nan, 3], "arousal is 3 for every clip"),
        ([1, 2, *[np.nan] * 4], "held out, no value of the rating arousal"),
        ([1, 2, 3, 3, 3, 3], "held out, only one value of the rating arousal"),
    ],
)
def test_a_rating_that_a_fold_cannot_learn(rated, values, message):
    with pytest.raises(SerError, match=message):
        folded(rated[0].assign(rating_arousal=values), rated[1])


def test_ratings_that_teach_little_get_a_note(rated):
    few = rated[0].assign(rating_arousal=[1, 2, 3, 4, np.nan, np.nan])
    assert "only one speaker has the rating arousal" in folded(few, rated[1])[1]["notes"][0]
    assert "follows the speaker" in concerns(few.assign(rating_arousal=[1, 1, 2, 2, 3, np.nan]))[0]
    assert not folded(*rated)[1]["notes"] and not concerns(few)


def test_check_describes_ratings_and_attributes(root):
    findings = check(Source(path=str(root), attributes=("gender",), **RATED))
    print_findings(findings, Console(file=(text := io.StringIO())))
    assert "6 clips, no classes, 3 speakers" in text.getvalue()
    assert "Rating arousal: 6 clips, from 1 to 4.5, mean 2.75, none missing" in text.getvalue()
    assert "Attribute gender: F (4), M (2)\nAgreement on arousal: 2 raters" in text.getvalue()


def test_a_pool_joins_ratings_by_name(root, tmp_path):
    for take, label in enumerate(["sad", "calm"]):
        write_wav(tmp_path / f"more/{label}/{take}.wav", speak("sadness", 9, take, 0.4))
    more = {"other": Source(path=str(tmp_path / "more"))}
    clips, record = ingested(tmp_path, False, path=root, more=more, attributes=("gender",), **RATED)
    other = clips[clips["corpus"] == "other"]
    assert other["rating_arousal"].isna().all() and set(other["attribute_gender"]) == {""}
    assert clips["rating_arousal"].count() == (clips["label"] == "").sum() == 6
    assert any("No arousal is read from other" in note for note in record["notes"])


def test_pooled_scales_must_be_alike():
    def notes(low, high):
        values = np.r_[np.linspace(1, 5, 30), np.linspace(low, high, 30)]
        return check_scales(pd.DataFrame({"corpus": np.repeat(["a", "b"], 30), "rating_x": values}))

    assert not notes(1.2, 4.7)
    assert "1 to 5 in a, and from 1 to 7 in b. Are these different" in notes(1, 7)[0]
    with pytest.raises(SerError, match="These are different scales"):
        notes(0, 100)


def test_iemocap_has_three_ratings_and_genders(tmp_path):
    make_iemocap(tmp_path, seconds=0.02)
    asked = {"ratings": ("arousal", "valence", "dominance"), "attributes": ("gender",)}
    clips = list_corpus(tmp_path, Source("iemocap", **asked))[0].set_index("id")
    assert len(clips) == 100
    assert clips.loc["Ses03F_impro01_M008"].tolist()[-4:] == [2.5, 1.5, 3, "male"]
    clips, _ = list_corpus(tmp_path, Source("iemocap", columns={"label": "none"}, **asked))
    assert len(clips) == 140 and set(clips["label"]) == {""}
    with pytest.raises(SerError, match=r"names stress, which no clip of IEMOCAP.*has arousal"):
        list_corpus(tmp_path, Source("iemocap", ratings=("stress",)))


@pytest.mark.parametrize("names", [("1", "2"), ("L", "Right"), ("a", "B"), ("0", "1.0")])
def test_a_table_names_each_segments_channel(tmp_path, names):
    sides = np.round(32767 * np.stack([speak("anger", 1, 1, 1), speak("sadness", 2, 2, 1)], axis=1))
    with wave.open(str(tmp_path / "call.wav"), "wb") as file:
        file.setparams((2, 2, 16_000, 0, "NONE", ""))
        file.writeframes(sides.astype("<i2").tobytes())
    left, right = names
    rows = [f"call,0,0.5,{left},ann,anger,1", f"call,0,0.5,{right},bob,sad,2"]
    rows += [f"call,0.5,1,{left},ann,sad,1", "call,0.5,1,3,bob,sad,1", "call,0.5,1,x,bob,sad,1"]
    (tmp_path / "t.csv").write_text("\n".join(["file,start,end,Channel,speaker,label,fold", *rows]))
    manifest, record = ingested(tmp_path / "out", path=tmp_path, skip_bad=True)
    audio = dict(stream_sequences(tmp_path / "out/audio.parquet"))
    assert np.array_equal(audio["call#2@0-0.5"] * 32768, sides[:8000, 1])
    assert np.array_equal(audio["call#1@0.5-1"] * 32768, sides[8000:, 0])
    assert sorted(manifest["channel"]) == [1, 1, 2]
    assert "line 6: call.wav has the channel 'x'" in record["skipped"][0]
    assert "has no channel" in record["skipped"][1]
    # Each side may carry the other's crosstalk.
    with pytest.raises(SerError, match=r"share audio.*\n  call#1@0-0.5, call#2@0-0.5"):
        folded(manifest, record, "file", file=str(tmp_path / "t.csv"))
