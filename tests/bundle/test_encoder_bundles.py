"""Every system on the group `encoder`, from the stages to a bundle that has left its project."""

import shutil

import numpy as np
import pytest

import ser
from ser.bundle.export import export
from ser.corpora.synthetic import generate
from ser.errors import SerError
from tests.made_encoders import tiny_encoder
from tests.mock_hub import mock_hub
from tests.projects import SYSTEMS, Project, only

OLD, NEW = "a" * 40, "b" * 40
SETTINGS = {
    "corpus.name": "custom",
    "corpus.pattern": "{speaker}_{label}_*",
    "features.groups": ["encoder"],
    "best.groups": ["encoder"],
    "scbamm.input": "encoder",
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    generate(folder := tmp_path_factory.mktemp("clips") / "all", speakers=4, takes=1)
    return folder


def test_each_systems_bundle_carries_a_folder_whole(clips, tmp_path):
    model = tiny_encoder(tmp_path / "gone/encoder", "wav2vec2-bert")
    settings = SETTINGS | {"corpus.path": clips, "features.encoder.model": model}
    project = Project(tmp_path / "gone/project", settings).run()
    for system in SYSTEMS:
        export(project.data, project.folder / "metrics/summary.json", system, tmp_path / system)
    shutil.rmtree(tmp_path / "gone")
    files = sorted(clips.rglob("*.wav"))
    for system in SYSTEMS:
        labels = [prediction.label for prediction in ser.load(tmp_path / system).predict(files)]
        right = [label in file.name for label, file in zip(labels, files, strict=True)]
        assert np.mean(right) > 0.5, system


def test_a_bundle_keeps_to_its_commit_and_its_feature_extractor(clips, tmp_path):
    settings = SETTINGS | only("baseline") | {"corpus.path": clips, "features.encoder.model": "a/b"}
    other = tiny_encoder(tmp_path / "other", normalize=False)
    with mock_hub(tmp_path) as hub:
        hub.push("a/b", tiny_encoder(tmp_path / "first"), OLD)
        bundle = Project(tmp_path / "project", settings).run().data / "model"
        hub.push("a/b", other, NEW)
        hub.restart(cache="second")
        assert ser.load(bundle).classes
        assert {revision for _, revision, _ in hub.requests} == {OLD}

        hub.push("a/b", other, OLD)
        hub.restart(cache="third")
        with pytest.raises(SerError, match="not those that"):
            ser.load(bundle)
