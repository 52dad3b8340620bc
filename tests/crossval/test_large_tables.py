"""Tables that stay on disk give the same values, and a fit holds only some of them at a time."""

import pickle
import tracemalloc

import numpy as np
import pytest

from ser.classifiers import classifier, svm
from ser.classifiers.settings import LinearSvmSettings
from ser.core.tables import read_table
from ser.crossval import mapped
from ser.crossval.groups import GroupFolds
from ser.systems.baseline import training
from tests.fake_data import make_clips, write_features, write_scored


def write_run(data, speakers, width):
    clips = make_clips(speakers, takes=10)
    clips["fold"] = np.where(clips["fold"] == 0, 1, -1)
    values = np.random.default_rng(0).standard_normal((len(clips), width), np.float32)
    values[:, :60] += np.repeat(clips["label"].str.get_dummies().to_numpy(), 20, axis=1)
    write_scored(data, clips, systems=())
    write_features(data, clips, values, [f"c{column}" for column in range(width)])
    return dict(zip(clips["id"], values, strict=True))


@pytest.mark.parametrize("most", [0, mapped.MOST_RESIDENT])
def test_a_group_reads_like_a_matrix_in_the_clips_order(tmp_path, monkeypatch, most):
    monkeypatch.setattr(mapped, "MOST_RESIDENT", most)
    by_id, folds = write_run(tmp_path, 10, 100), GroupFolds(tmp_path)
    wanted, rows = np.stack([by_id[clip] for clip in folds.clips["id"]]), np.arange(299, 0, -2)
    sent = pickle.dumps(folds.groups["egemaps"])
    assert len(sent) < wanted.nbytes / 100
    for matrix in (folds.groups["egemaps"], pickle.loads(sent)):
        for index in (rows, rows[:0], np.s_[rows, 3:9], np.s_[5:70], 7, np.ix_(rows, [1, 4])):
            assert np.array_equal(matrix[index], wanted[index])
    del folds
    assert not list(tmp_path.rglob(".partial-*"))


def test_the_baseline_never_holds_a_large_training_part(tmp_path, monkeypatch):
    monkeypatch.setattr(svm, "MOST_EXACT", 1000)
    monkeypatch.setattr(classifier, "MOST_SEARCHED", 300)
    write_run(tmp_path, 500, 300)
    folds, settings = GroupFolds(tmp_path), LinearSvmSettings(c=(1,))
    training._fit(folds.groups, settings, 0, folds.folds[0])  # Imports take memory too.
    tracemalloc.start()
    result = training._fit(folds.groups, settings, 0, folds.folds[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < folds.groups["egemaps"].nbytes / 2
    folds.write_predictions("baseline", {"fold-1": result}, {"notes": []})
    table = read_table(tmp_path / "predictions" / "baseline.parquet")[0]
    assert (table["predicted"] == table["label"]).mean() > 0.98
