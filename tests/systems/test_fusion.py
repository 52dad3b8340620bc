import shutil
from dataclasses import replace

import numpy as np
import pytest

from ser.classifiers.scaling import fit_scaler, scale
from ser.core.tables import read_ids, read_record, write_vectors
from ser.errors import SerError
from ser.evaluation.rounding import percent
from ser.splits.targets import Targets
from ser.systems.fusion import unification as fusion
from ser.systems.fusion.inputs import Clips, Subspace
from ser.systems.fusion.weighting import group_weights
from tests.projects import Project, only, tiny_settings

PARAMS = tiny_settings({"branches.hidden": {"is10": [24, 20]}})
LONGER = replace(PARAMS.pretrain, epochs=30, batch_size=16, learning_rate=0.005)


def groups(seed=0, clips=90):
    """Two views, on far different scales, of three hidden causes. The largest is the label."""
    causes = np.random.default_rng(seed).normal(size=(clips, 3))
    mixing = np.random.default_rng(9)
    views = {"is10": causes @ mixing.normal(size=(3, 40)), "egemaps": 1e4 * causes + 7}
    targets = Targets.of(causes.argmax(axis=1).astype(str), np.arange(clips) % 3)
    return Clips.all_of({name: own.astype(np.float32) for name, own in views.items()}), targets


@pytest.mark.parametrize("kind", ["ae", "dae", "shla"])
def test_autoencoders_learn_to_reconstruct(kind):
    sets = [groups()[0], groups(1)[0]] if kind == "shla" else [groups()[0]]
    state, curve = fusion.pretrain(sets, PARAMS.branches, replace(LONGER, kind=kind), 0)
    assert curve[-1] < curve[0] / 3
    shapes = [state[f"branch.is10.layers.{layer}.weight"].shape for layer in range(3)]
    assert shapes == [(24, 40), (20, 24), (16, 20)]
    assert state["branch.egemaps.layers.0.weight"].shape == (16, 3)


def test_corruption_makes_reconstruction_harder():
    def final_loss(kind):
        return fusion.pretrain([groups()[0]], PARAMS.branches, replace(LONGER, kind=kind), 0)[1][-1]

    assert final_loss("dae") > 2 * final_loss("ae")


def test_shlas_penalty_shrinks_the_encoder():
    def size(penalty):
        settings = replace(LONGER, kind="shla", encoder_l2=penalty)
        state, _ = fusion.pretrain([groups()[0], groups(1)[0]], PARAMS.branches, settings, 0)
        return np.linalg.norm(state["branch.is10.layers.0.weight"].astype(float))

    assert size(0.1) < size(0) / 2


def test_finetuning_starts_from_the_pretrained_weights_and_leaves_them_alone():
    views, targets = groups()
    pretrained, _ = fusion.pretrain([views], PARAMS.branches, LONGER, 0)
    before = {name: value.copy() for name, value in pretrained.items()}
    gentle = replace(PARAMS.finetune, learning_rate=1e-4, weigh_groups=False)
    tuned, _ = fusion.finetune(pretrained, views, targets, gentle, 0.1, 0)
    for name in before:
        np.testing.assert_array_equal(pretrained[name], before[name])
        np.testing.assert_allclose(tuned[name], before[name], atol=0.02)
        assert (not name.startswith("branch")) == np.array_equal(tuned[name], before[name])


def with_noise(clips):
    """A third group, wide enough to fit any labels, that says nothing of them."""
    noise = np.random.default_rng(5).normal(size=(len(clips.rows), 200)).astype(np.float32)
    return Clips.all_of(clips.groups | {"mfcc": noise})


def test_a_group_that_only_fits_its_training_clips_gets_little_weight():
    views, targets = groups()
    pretrained, _ = fusion.pretrain([views := with_noise(views)], PARAMS.branches, LONGER, 0)
    tuned, _ = fusion.finetune(pretrained, views, targets, PARAMS.finetune, 0.1, 0)
    outputs = fusion.branch_outputs(tuned, views)
    spreads = {name: np.sqrt(own.var(axis=0).mean()) for name, own in outputs.items()}
    assert spreads == pytest.approx({g: float(tuned[f"weight.{g}"]) for g in outputs}, rel=0.02)
    assert max(spreads.values()) == pytest.approx(1, rel=0.02) and spreads["mfcc"] < 0.15


def test_a_group_far_wider_than_its_clips_are_many_is_weighed_as_its_narrow_self():
    views, targets = groups(clips=30)
    narrow = {name: scale(fit_scaler(own), own) for name, own in views.groups.items()}
    wide = narrow | {"is10": np.tile(narrow["is10"], 5000)}
    assert group_weights(wide, targets) == pytest.approx(group_weights(narrow, targets), abs=1e-3)


@pytest.mark.parametrize("components", [0, 5, 400])
def test_a_layer_in_the_subspace_is_the_same_layer_on_the_values(components):
    values = with_noise(groups()[0]).values("mfcc")
    subspace = Subspace(scaler := fit_scaler(values), [values[:60]], components)
    coordinates = subspace.coordinates(values)
    weight = np.random.default_rng(0).normal(size=(4, coordinates.shape[1]))
    wide = subspace.widened(weight)
    np.testing.assert_allclose(scale(scaler, values) @ wide.T, coordinates @ weight.T, atol=1e-3)
    np.testing.assert_allclose(subspace.narrowed(wide), weight, atol=1e-4)
    if components:
        axes = np.linalg.svd(scale(scaler, values[:60]), full_matrices=False)[2][:components]
        np.testing.assert_allclose(subspace.axes @ subspace.axes.T, axes.T @ axes, atol=1e-4)


def test_divergence_names_the_learning_rate():
    wild = replace(LONGER, optimizer="sgd", learning_rate=10)
    with pytest.raises(SerError, match="learning_rate"):
        fusion.pretrain([groups()[0]], PARAMS.branches, wild, 0)


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("extracted"), only("fusion"))
    return project.run_stages("fetch", "ingest", "split", "extract", "gather").data


def test_the_report_shows_which_group_the_labels_rest_on(extracted, tmp_path):
    project = Project(tmp_path, only("fusion") | {"features.groups": ["egemaps", "is10"]})
    shutil.copytree(extracted, project.data)
    ids = read_ids(project.data / "features" / "egemaps.parquet")
    noise = np.random.default_rng(0).normal(size=(len(ids), 50)).astype(np.float32)
    record = read_record(project.data / "features" / "egemaps.parquet") | {"group": "is10"}
    columns = [*map(str, range(50))]
    write_vectors(
        project.data / "features/is10.parquet", zip(ids, noise, strict=True), columns, record
    )
    project.run_stages("gather", "pretrain", "finetune", "fusion", "svm", "evaluate", "report")
    groups = read_record(project.data / "predictions" / "fusion.parquet")["reliance"]
    assert groups["egemaps"]["weight"] > 0.8 and groups["egemaps"]["changed"] > 0.5
    assert groups["is10"]["changed"] < 0.1
    row = f"<th>egemaps</th><td>{percent(groups['egemaps']['weight'])}</td>"
    assert row in (tmp_path / "metrics" / "report.html").read_text()


@pytest.mark.parametrize(
    "changes",
    [
        {"branches.enabled": False, "svm.classifier": "logistic"},
        {"fusion.layers": [], "pretrain.kind": "none", "svm.classifier": "knn"},
        {"branches.components": 0, "finetune.weigh_groups": False, "branches.squash": False},
        {"pretrain.kind": "ae", "finetune.optimizer": "sgd", "finetune.learning_rate": 0.03},
    ],
)
def test_the_papers_ablations_run_and_learn(changes, extracted, tmp_path):
    project = Project(tmp_path, only("fusion") | changes)
    shutil.copytree(extracted, project.data)
    project.run_stages("pretrain", "finetune", "fusion", "svm", "evaluate")
    assert project.summary()["fusion"]["uar"] > 0.85
