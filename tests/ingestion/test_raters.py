"""Several raters' votes, means and agreement, in either shape of table."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.consensus import settle
from ser.ingestion.listing import list_corpus
from tests.own_folders import Folder


def settled(root, table, classes=None, **source):
    for name in set(table["file"]):
        (root / f"{name}.wav").write_text(name)
    table.to_csv(root / "t.csv", index=False)
    listing, record = list_corpus(root, Source(**source))
    assert not record["problems"]
    clips, agreement = settle(listing, classes or {}, record.get("raters", {}), notes := [])
    return clips.set_index("id"), agreement, " ".join(notes)


def votes(*clips):
    rows = [(f"c{n}", *written.split(",")) for n, written in enumerate(clips)]
    return pd.DataFrame(rows, columns=["file", "r1", "r2", "r3"])


@pytest.mark.parametrize("shape", ["rows", "columns"])
def test_agreement_against_references(tmp_path, shape):
    chance = np.random.default_rng(0)
    truth = chance.integers(0, 3, 60)
    codes = np.where(chance.random((5, 60)) < 0.6, truth, chance.integers(0, 3, (5, 60))) * 1.0
    scores = np.round(truth + chance.normal(3, 0.8, (5, 60)), 1)
    codes[1:][chance.random((4, 60)) < 0.4] = scores[1:][chance.random((4, 60)) < 0.4] = np.nan
    rater, clip = np.indices(codes.shape).reshape(2, -1)
    table = pd.DataFrame({"file": [f"c{n:02}" for n in clip], "Annotator": rater})
    table = table.assign(emotion=codes.ravel(), arousal=scores.ravel())
    columns = {}
    if shape == "columns":
        table = table.pivot(index="file", columns="Annotator")
        table = table.set_axis([f"a{n}_{name}" for name, n in table], axis=1).reset_index()
        columns = {"label": [f"A{n} emotion" for n in range(5)], "arousal": "*_Arousal"}
    clips, agreement, _ = settled(tmp_path, table, ratings=("arousal",), columns=columns)

    assert np.allclose(clips["rating_arousal"], np.nanmean(scores, axis=0))
    voted, rated = [], []
    for r, c in zip(rater, clip, strict=True):
        modes = pd.Series(np.delete(codes[:, c], r)).mode()
        voted += [(modes[0], codes[r, c])] if len(modes) == 1 and codes[r, c] >= 0 else []
        rated += [(scores[r, c], pd.Series(np.delete(scores[:, c], r)).mean())]
    own, others = pd.DataFrame(rated).dropna().to_numpy().T
    error, apart = np.mean((own - others) ** 2), np.mean((own[:, None] - others) ** 2)
    assert agreement["arousal"] == pytest.approx(
        {"raters": 5, "alpha": krippendorff.alpha(scores), "score": 1 - error / apart}
    )
    assert agreement["label"] == pytest.approx(
        {
            "raters": 5,
            "alpha": krippendorff.alpha(codes, level_of_measurement="nominal"),
            "score": balanced_accuracy_score(*np.transpose(voted)),
        }
    )


def test_classes_merge_before_the_vote_and_drop_after_it(tmp_path):
    table = votes("Happy,excited,sad", "other,other,sad", "sad,NA,", "sad,happy,other")
    classes, columns = {"excited": "happy", "other": None}, {"label": "r1, r2, r3"}
    clips, _, notes = settled(tmp_path, table, classes, columns=columns)
    assert clips["label"].to_dict() == {"c0": "happy", "c2": "sad"}
    assert "tie on 1 clip(s), which are left out: c3." in notes

    rated = table.assign(arousal=[1, 2, 3, 4])
    clips, agreement, notes = settled(
        tmp_path, rated, classes, columns=columns, ratings=("arousal",)
    )
    assert clips["label"].tolist() == ["happy", "", "sad", ""]
    assert "keep their ratings, with no class: c3." in notes and "1 clip(s) of a dropped" in notes
    assert list(agreement) == ["label"]


def test_no_speech_needs_half_of_the_votes(tmp_path):
    table = votes("no speech,no speech,sad", "no speech,sad,sad", "calm,calm,sad")
    clips, _, _ = settled(tmp_path, table, columns={"label": "r*"})
    assert clips["label"].to_dict() == {"c1": "sad", "c2": "calm"}


@pytest.mark.parametrize("pattern", [None, "{label}_*"])
def test_a_class_that_is_copied_to_each_raters_row_has_no_agreement(tmp_path, pattern):
    files = ["sad_1", "sad_1", "calm_2", "calm_2"]
    table = pd.DataFrame({"file": files, "judge": [*"xyxy"], "valence": [1, 2, 4, 4]})
    table = table if pattern else table.assign(label=[name[:-2] for name in files])
    clips, agreement, _ = settled(tmp_path, table, ratings=("valence",), pattern=pattern)
    assert clips[["label", "rating_valence"]].to_numpy().tolist() == [["calm", 4], ["sad", 1.5]]
    assert list(agreement) == ["valence"]


def test_rows_that_differ_need_different_raters(tmp_path):
    folder = Folder(tmp_path).record("a.wav", "b.wav")
    folder.write("t.csv", "file,who,label", "a,x,sad", "a,y,calm", "b,x,sad", "b,X,calm")
    with pytest.raises(SerError, match="--column rater=HEADER"):
        folder.scan()
    assert folder.scan(rater="who").problems == ["b.wav has 2 labels from one rater: calm, sad."]
    with pytest.raises(SerError, match="no column third, given for label"):
        folder.scan("t.csv", label=["label", "third"])
