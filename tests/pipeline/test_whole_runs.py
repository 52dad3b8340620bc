"""Every stage on each corpus layout and feature group."""

import shutil
import subprocess
import sys

import pytest

import ser
from ser.core.cache import FOLDS, result_folders
from ser.core.code import ROOT
from ser.core.tables import read_record
from ser.corpora.synthetic import generate
from ser.errors import SerError
from tests.corpus_trees import make_casia, make_iemocap
from tests.made_weights import make_soundnet, make_vggish
from tests.projects import SYSTEMS, Project, only, tiny_whisper

# Extraction is most of a run's time, and a corpus's layout is the same without degraded copies.
NO_COPIES = {"best.copies": 0}


def test_iemocap_leaves_one_session_out(tmp_path):
    make_iemocap(tmp_path / "iemocap", seconds=0.6)
    corpus = {"corpus.name": "iemocap", "corpus.path": tmp_path / "iemocap", "folds.count": 10}
    project = Project(tmp_path, corpus | NO_COPIES).run(skip=())
    table = project.predictions("best")
    assert table.groupby("fold")["speaker"].nunique().tolist() == [2] * 5
    assert all(project.summary()[system]["uar"] > 0.45 for system in SYSTEMS)


@pytest.mark.parametrize("layout", ["speaker", "emotion"])
def test_casia_with_the_papers_features(layout, tmp_path):
    make_casia(tmp_path / "casia", layout, seconds=0.6)
    corpus = {"corpus.name": "casia", "corpus.path": tmp_path / "casia"}
    project = Project(tmp_path, corpus | only("scbamm") | {"scbamm.input": "mfcc_stats"}).run()
    assert len(read_record(project.data / "features" / "frames.parquet")["columns"]) == 60
    assert project.summary()["scbamm"]["uar"] > 0.3


def test_all_five_of_the_papers_groups_with_unlabelled_audio(tmp_path):
    pytest.importorskip("tensorflow_hub", reason="needs the vggish extra")
    generate(tmp_path / "audio", 4, 2)
    generate(tmp_path / "unlabelled", 1, 1)
    groups = ["is10", "mfcc", "egemaps", "soundnet", "vggish"]
    changes = {
        "corpus.path": tmp_path / "audio",
        "features.groups": groups,
        "features.vggish.model": make_vggish(tmp_path / "vggish"),
        "features.soundnet.weights": make_soundnet(tmp_path / "soundnet.t7"),
        "pretrain.kind": "shla",
        "pretrain.unlabelled": tmp_path / "unlabelled",
    }
    project = Project(tmp_path, changes | only("fusion", "baseline")).run(skip=())
    used = read_record(project.data / "predictions" / "fusion.parquet")["features"]
    assert [record["group"] for record in used] == sorted(groups)
    assert len(list((project.data / "unlabelled_features").iterdir())) == 5
    assert project.summary()["fusion"]["uar"] > 0.6

    shutil.rmtree(tmp_path / "vggish")  # The bundle carries its own copies.
    (tmp_path / "soundnet.t7").unlink()
    heard = ser.load(project.data / "model").predict(tmp_path / "audio" / "anger")
    assert [prediction.label for prediction in heard] == ["anger"] * 8


def test_missing_weights_stop_the_first_stage(tmp_path):
    changes = {"features.groups": ["soundnet"], "features.soundnet.weights": tmp_path / "none.t7"}
    project = Project(tmp_path, changes)
    with pytest.raises(SerError, match=r"none\.t7"):
        project.run()
    assert not project.data.exists()


def test_the_whisper_only_setting_never_imports_opensmile(tmp_path):
    generate(tmp_path / "audio", 4, 2)
    changes = {
        "corpus.path": str(tmp_path / "audio"),
        "features.groups": ["whisper"],
        "features.whisper.model": str(tiny_whisper(tmp_path / "whisper")),
        "best.groups": ["whisper_inner"],
        "scbamm.input": "whisper",
    }
    script = f"""
import sys
sys.modules["opensmile"] = sys.modules["transformers"] = None  # Importing them now fails.
import ser
from tests.projects import Path, Project
project = Project(Path({str(tmp_path)!r}), {changes!r}).run(skip=())
assert ser.load(project.data / "model").predict(project.folder / "audio")[0].label
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
    assert "openSMILE" not in (tmp_path / "data" / "model" / "README.md").read_text()


def test_two_speakers_are_enough_and_the_calibration_is_flagged(tmp_path):
    generate(tmp_path / "audio", 2, 4)
    project = Project(tmp_path, {"corpus.path": tmp_path / "audio", "best.adapt": True}).run(())
    for system in SYSTEMS:
        assert (
            "too sure" in read_record(project.data / f"predictions/{system}.parquet")["notes"][-1]
        )
    assert project.summary()["best"]["uar"] > 0.6


def test_a_gpus_pools_give_the_same_predictions(tmp_path, monkeypatch):
    """Spawned workers, as on macOS too, and fits that take turns."""
    generate(tmp_path / "audio", 4, 2)
    earlier = set(result_folders(FOLDS))
    changes = only("best", "scbamm") | {"corpus.path": tmp_path / "audio"}
    forked = Project(tmp_path / "forked", changes).run()
    assert set(result_folders(FOLDS)) <= earlier  # So every fold is fitted again.
    monkeypatch.setattr("ser.compute.work._free_gpu_memory", lambda: 10**11)
    monkeypatch.setenv("SER_GPU_TRAINING", "graphs")
    other = Project(tmp_path / "other", changes).run()
    for system in ("best", "scbamm"):
        assert other.predictions(system).equals(forked.predictions(system))
