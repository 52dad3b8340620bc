import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ser
from ser.corpora.synthetic import generate
from ser.errors import SerError
from ser.export import export
from tests.projects import SYSTEMS, Project, only, tiny_whisper

UNHEARD = "s04"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("bundles")


@pytest.fixture(scope="module")
def held_out(root):
    """A project that tests one speaker. `root/<system>` are bundles trained without that speaker.

    The project, recordings and Whisper folder behind the bundles are gone.
    """
    gone = root / "gone"
    generate(root / "all", speakers=4, takes=2)
    shutil.copytree(root / "all", gone / "rest", ignore=shutil.ignore_patterns(f"{UNHEARD}*"))
    (tiny_whisper(gone / "whisper") / "pytorch_model.bin").write_bytes(b"a pickle")
    settings = {
        "corpus.name": "custom",
        "corpus.pattern": "{speaker}_{label}_*",
        "features.groups": ["whisper", "mfcc"],
        "features.whisper.model": gone / "whisper",
        "features.whisper.precision": "float32",
        "best.groups": ["whisper_inner", "whisper"],
        "scbamm.quick.epochs": 2,
    }
    rows = [f"{p.stem},{1 if UNHEARD in p.name else -1}" for p in (root / "all").rglob("*.wav")]
    (root / "folds.csv").write_text("\n".join(["id,fold", *rows]))
    folds = {"folds.scheme": "file", "folds.file": root / "folds.csv"}
    tested = Project(root / "tested", settings | folds | {"corpus.path": root / "all"}).run()
    rest = Project(gone / "project", settings | {"corpus.path": gone / "rest"}).run()
    for system in SYSTEMS:
        export(rest.data, rest.folder / "metrics/summary.json", system, rest.data / "model")
        shutil.copytree(rest.data / "model", root / system)
    shutil.rmtree(gone)
    return tested


@pytest.fixture
def bundle(held_out, root, tmp_path):
    return shutil.copytree(root / "best", tmp_path / "my modèl")


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_copied_bundle_labels_an_unheard_speaker_as_the_pipeline_does(held_out, root, system):
    files = sorted((root / "all").rglob(f"{UNHEARD}*"))
    model = ser.load(root / system)
    predictions = model.predict(files)
    expected = held_out.predictions(system).loc[[file.stem for file in files]]
    assert [p.label for p in predictions] == expected["predicted"].tolist()
    np.testing.assert_allclose(
        [list(p.probabilities.values()) for p in predictions],
        expected[[f"p_{name}" for name in model.classes]],
        atol=1e-5,
    )


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_bundle_holds_no_pickle_and_no_path_of_this_machine(held_out, root, system):
    for file in filter(lambda path: path.is_file(), (root / system).rglob("*")):
        assert file.suffix in (".json", ".safetensors", ".md")
        assert root.name.encode() not in file.read_bytes()


def test_groups_that_share_weights_carry_one_copy(bundle):
    assert len(list(bundle.glob("weights/*/model.safetensors"))) == 1


def test_the_card_gives_data_scores_licences_and_limits(held_out, root):
    card = (root / "fusion" / "README.md").read_text(encoding="utf-8")
    uar = json.loads((root / "fusion" / "bundle.json").read_text())["held_out"]["uar"]
    for fact in ["24 clips", "3 speakers", f"UAR {uar:.3f}", "openSMILE", "not real life"]:
        assert fact in card


@given(data=st.data())
def test_a_damaged_bundle_is_refused_by_name(held_out, root, tmp_path_factory, data):
    bundle = shutil.copytree(root / "best", tmp_path_factory.mktemp("damaged") / "model")
    files = sorted(path for path in bundle.rglob("*.*") if path.name != "README.md")
    file = data.draw(st.sampled_from(files))
    content = file.read_bytes().rstrip()
    at = data.draw(st.integers(0, len(content) - 1))
    flipped = content[:at] + bytes([content[at] ^ 0x80]) + content[at + 1 :]
    file.unlink()
    if damage := data.draw(st.sampled_from(["flip", "cut", None])):
        file.write_bytes(flipped if damage == "flip" else content[:at])
    with pytest.raises(SerError, match=file.name):
        ser.load(bundle)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer version: upgrade ser"),
        ({"format": "one"}, "damaged"),
        ({"classes": ["a", "b", "c", "d"]}, "damaged"),
    ],
)
def test_a_newer_or_edited_index_is_refused(bundle, change, message):
    index = bundle / "bundle.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | change))
    with pytest.raises(SerError, match=message):
        ser.load(bundle)


def test_only_best_adapts(held_out, root):
    with pytest.raises(SerError, match="needs a model of `best`"):
        ser.load(root / "baseline").stream([root / "all"], adapt=True)


def test_other_weights_under_the_same_hub_name_are_refused(tmp_path, monkeypatch):
    hub = tiny_whisper(tmp_path / "hub")
    monkeypatch.setattr("ser.features.pretrained._from_hub", lambda model, parameter: hub)
    generate(tmp_path / "clips", speakers=4, takes=1)
    settings = {"features.groups": ["whisper"], "best.groups": ["whisper"], "best.copies": 0}
    settings |= only("best") | {"corpus.path": tmp_path / "clips"}
    bundle = Project(tmp_path / "project", settings).run().data / "model"
    assert not (bundle / "weights").exists()
    assert "synthetic audio" in (bundle / "README.md").read_text()
    assert ser.load(bundle).classes
    tiny_whisper(hub, seed=1)
    with pytest.raises(SerError, match="not those that"):
        ser.load(bundle)
