"""No test clip, and no test label, reaches what a fold fits."""

import shutil

import numpy as np
import pandas as pd
import pytest

from ser.corpora.synthetic import STYLES, generate, speak, write_wav
from tests.projects import SYSTEMS, Project, only

SPEAKERS, TAKES = 4, 4
SKIP = ("report", "export")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The recordings, and a table of their labels, speakers and folds."""
    folder = tmp_path_factory.mktemp("corpus")
    generate(folder, SPEAKERS, TAKES)
    rows = [
        (path.relative_to(folder).as_posix(), path.stem, *path.stem.split("_")[:2])
        for path in sorted(folder.rglob("*.wav"))
    ]
    table = pd.DataFrame(rows, columns=["file", "id", "speaker", "label"])
    return folder, table.assign(fold=np.where(table["speaker"] == "s01", 1, 2))


def run(folder, recordings, table, changes=None):
    folder.mkdir(exist_ok=True)
    table[["file", "speaker", "label"]].to_csv(folder / "labels.csv", index=False)
    table[["id", "fold"]].to_csv(folder / "folds.csv", index=False)
    settings = {
        "corpus.name": "custom",
        "corpus.path": recordings,
        "corpus.labels": folder / "labels.csv",
        "scbamm.quick.copies": 1,
        "folds.scheme": "file",
        "folds.file": folder / "folds.csv",
    }
    return Project(folder, settings | (changes or {})).run(SKIP)


def first_fold(project, system):
    table = project.predictions(system).sort_index()
    return table[table["fold"] == 1].drop(columns=["label", "speaker"])


@pytest.fixture(scope="module")
def reference(corpus, tmp_path_factory):
    return run(tmp_path_factory.mktemp("reference"), *corpus)


@pytest.fixture(scope="module")
def one_clip_changed(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed") / "corpus"
    shutil.copytree(corpus[0], folder)
    write_wav(folder / "anger" / "s01_anger_01.wav", speak("sadness", "stranger", 9, seconds=4))
    return folder


def test_every_system_learns_the_corpus(reference):
    assert all(reference.summary()[system]["uar"] > 0.6 for system in SYSTEMS)


def test_a_test_folds_labels_change_none_of_its_predictions(corpus, reference, tmp_path):
    recordings, table = corpus
    labels = table["label"].where(table["fold"] != 1, table["label"].to_numpy()[::-1])
    changed = run(tmp_path, recordings, table.assign(label=labels))
    for system in SYSTEMS:
        assert changed.summary()[system]["uar"] < reference.summary()[system]["uar"]
        pd.testing.assert_frame_equal(
            first_fold(changed, system), first_fold(reference, system), check_exact=True
        )


def test_one_test_clip_changes_no_other_prediction(corpus, reference, one_clip_changed, tmp_path):
    changed = run(tmp_path, one_clip_changed, corpus[1])
    for system in SYSTEMS:
        before, after = first_fold(reference, system), first_fold(changed, system)
        assert not before.loc["s01_anger_01"].equals(after.loc["s01_anger_01"])
        others = before.index.drop("s01_anger_01")
        pd.testing.assert_frame_equal(after.loc[others], before.loc[others], atol=1e-5)


def test_methods_that_read_test_audio_are_marked(corpus, reference, one_clip_changed, tmp_path):
    reading = only("fusion", "best") | {"pretrain.kind": "shla", "best.adapt": True}
    before = run(tmp_path / "before", *corpus, reading)
    after = run(tmp_path / "after", one_clip_changed, corpus[1], reading)
    for system in ("fusion", "best"):
        assert before.summary()[system]["transductive"] is True
        others = [first_fold(p, system).drop("s01_anger_01") for p in (before, after)]
        assert not others[0].equals(others[1])
    assert not any(scores["transductive"] for scores in reference.summary().values())


def test_shuffled_labels_score_at_chance(corpus, tmp_path):
    recordings, table = corpus
    labels = np.random.default_rng(0).permutation(table["label"].to_numpy())
    summary = run(tmp_path, recordings, table.assign(label=labels)).summary()
    chance = 1 / len(STYLES)
    spread = np.sqrt(chance * (1 - chance) / len(table))
    for system in SYSTEMS:
        assert abs(summary[system]["uar"] - chance) < 3 * spread


def test_names_order_and_workers_change_nothing(corpus, reference, tmp_path, monkeypatch):
    """With an empty cache too, so the same seed really gives the same predictions."""
    recordings, table = corpus
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SER_WORKERS", "3")
    names = dict(zip(sorted(STYLES), "dcba", strict=True))
    renamed = table.sample(frac=1, random_state=0)
    renamed["speaker"] = renamed["speaker"].str[::-1]
    renamed["label"] = renamed["label"].map(names)
    renamed["new"] = [f"clip{number}" for number in range(len(table))]
    (tmp_path / "audio").mkdir()
    for clip in renamed.itertuples():
        shutil.copy(recordings / clip.file, tmp_path / "audio" / f"{clip.new}.wav")
    other = run(
        tmp_path,
        tmp_path / "audio",
        renamed.assign(id=renamed["new"], file=renamed["new"] + ".wav"),
    )
    for system in SYSTEMS:
        ours = reference.predictions(system).loc[renamed["id"]]
        theirs = other.predictions(system).loc[renamed["new"]]
        assert list(theirs["predicted"]) == list(ours["predicted"].map(names))
        for old, new in names.items():
            np.testing.assert_array_equal(theirs[f"p_{new}"], ours[f"p_{old}"])


def test_another_seed_gives_other_networks(corpus, reference, tmp_path):
    other = run(tmp_path, *corpus, only("fusion") | {"seed": 1})
    assert not other.predictions("fusion").equals(reference.predictions("fusion"))
