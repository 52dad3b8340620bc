"""`ser pack`: what the folder holds, that it answers alike, and what it may replace."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import ser
from ser.bundle.start import write_start
from ser.bundle.storage import BundledGroup, read_bundle, write_bundle
from ser.cli import app
from ser.core.code import ROOT
from ser.core.tables import stream_sequences
from ser.corpora.synthetic import generate
from ser.deployment.packing import pack
from ser.errors import SerError
from ser.extraction.extract import UNPREPARED, describe
from ser.features import encoder_frames, soundnet, whisper_inner
from ser.features.probe import probe_from_text
from tests.deployment.models import HUB_NAME
from tests.made_encoders import tiny_encoder
from tests.made_weights import make_soundnet
from tests.projects import Project, only

FORMAT_1 = ROOT / "tests" / "format_1"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_it_answers_exactly_as_its_source_once_the_hub_is_gone(source, packed, home, tmp_path):
    moved = shutil.copytree(packed, tmp_path / "my modèl")
    (moved / "model.onnx").unlink()
    assert [each.as_json() for each in ser.load(moved).predict(home / "clips")] == source[1]


def test_it_holds_only_the_blocks_that_run_and_loses_no_digit(packed, home):
    published = load_file(home / "whisper/model.safetensors")
    kept = load_file(packed / "weights/whisper_attention/model.safetensors")
    assert set(kept) == {k for k in published if ".encoder." in k and ".layers.2." not in k}
    assert all(values.float().equal(published[name]) for name, values in kept.items())
    wide = {name for name, values in kept.items() if values.dtype != torch.float16}
    assert wide == {"model.encoder.conv2.weight", "model.encoder.conv2.bias"}


def test_the_cards_name_the_encoder_and_the_licence_travels(source, packed, home):
    kept = load_file(packed / "weights/whisper_attention/model.safetensors")
    millions = sum(values.numel() for values in kept.values()) / 1e6
    line = f"Encoder: {HUB_NAME}, of which 2 of 3 blocks run: {millions:.1f} million parameters"
    before, after = ((folder / "README.md").read_text() for folder in (source[0], packed))
    assert line in before and after.count(line) == 1
    assert "is packed" in after and "is packed" not in before
    assert "Copyright (c) 2022 OpenAI" in (packed / "LICENSES.txt").read_text()
    assert not any(str(home).encode() in content for content in contents(packed).values())


def test_changed_weights_are_refused(packed, tmp_path):
    copy = shutil.copytree(packed, tmp_path / "copy")
    weights = copy / "weights/whisper_attention/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    with pytest.raises(SerError, match="damaged"):
        ser.load(copy)


def test_packing_it_again_in_place_changes_only_what_was_asked(packed, tmp_path):
    copy = shutil.copytree(packed, tmp_path / "copy")
    pack(copy, copy)
    before, after = contents(packed), contents(copy)
    changed = {str(name) for name in before if before[name] != after.get(name)}
    assert changed == {"model.onnx", "README.md", "bundle.json"}
    card = (copy / "README.md").read_text()
    assert card.count("is packed") == 1 and "onnx" not in card.lower()


def test_best_starts_from_it_as_from_its_source(source, packed, home, tmp_path):
    generate(tmp_path / "clips", speakers=5, takes=1)
    for heard in (home / "clips").rglob("*.wav"):
        (tmp_path / "clips" / heard.relative_to(home / "clips")).unlink()
    corpus = {"name": "custom", "path": tmp_path / "clips", "pattern": "{speaker}_{label}_*"}
    changes = only("best") | {f"corpus.{name}": value for name, value in corpus.items()}
    data = Project(tmp_path / "project", changes).run_stages("fetch", "ingest").data
    whole, cut = home / "whisper", packed / "weights/whisper_attention"
    starts = []
    for bundle, weights in ((source[0], whole), (packed, whole), (packed, cut)):
        write_start(data, str(bundle), [whisper_inner.Group(str(weights))])
        starts.append(
            {name: row.tolist() for name, row in stream_sequences(data / "start.parquet")}
        )
    assert starts[0] and starts[0] == starts[1] == starts[2]


@pytest.mark.parametrize("system", ["baseline", "fusion", "scbamm", "best"])
def test_every_system_packs_from_format_1(system, tmp_path):
    words = ["pack", str(FORMAT_1 / system), "--out", str(tmp_path / "new" / "folder")]
    assert "Wrote" in CliRunner().invoke(app, words, catch_exceptions=False).stdout
    old, new = (ser.load(folder) for folder in (FORMAT_1 / system, tmp_path / "new" / "folder"))
    assert new.predict(FORMAT_1 / "clip.wav") == old.predict(FORMAT_1 / "clip.wav")


def test_other_networks_are_packed_too(tmp_path):
    """Loading the packed folder runs each group's probe."""
    (tiny_encoder(tmp_path / "gone/encoder") / "LICENSE").write_text("The encoder's own terms")
    groups = [
        encoder_frames.Group(str(tmp_path / "gone/encoder"), "float32"),
        soundnet.Group(str(make_soundnet(tmp_path / "gone/soundnet.t7")), "pool5"),
    ]
    features = [
        BundledGroup(*map(own.get, ("group", "options", "made_with", "on_disk")), probe)
        for own in (describe(group, UNPREPARED) for group in groups)
        for probe in [probe_from_text(own["probe"])]
    ]
    bundle, state = read_bundle(FORMAT_1 / "baseline")
    write_bundle(tmp_path / "gone/model", replace(bundle, features=features), state, "")
    pack(tmp_path / "gone/model", tmp_path / "packed")
    shutil.rmtree(tmp_path / "gone")
    assert ser.load(tmp_path / "packed").classes
    names = load_file(tmp_path / "packed/weights/encoder_frames/model.safetensors")
    assert {name.split(".")[2] for name in names if "encoder.layers." in name} == {"0", "1"}
    assert "The encoder's own terms" in (tmp_path / "packed/LICENSES.txt").read_text()


@pytest.mark.parametrize("own", ["notes.txt", "README.md", "weights/notes.txt", "model.onnx"])
def test_it_replaces_nothing_that_it_did_not_write(own, packed, tmp_path):
    out = shutil.copytree(packed, tmp_path / "out")
    (out / own).write_text("mine")
    before = contents(out)
    with pytest.raises(SerError, match=own):
        pack(FORMAT_1 / "best", out)
    assert contents(out) == before


def test_it_replaces_no_plain_bundle_no_file_and_not_the_current_folder(tmp_path, monkeypatch):
    model = shutil.copytree(FORMAT_1 / "best", tmp_path / "model")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    index = model / "bundle.json"
    for out in (model, index, index / "below", tmp_path, tmp_path / "empty"):
        with pytest.raises(SerError, match="Name a new folder"):
            pack(model, out)
    assert json.loads(index.read_text())["format"] == 1


def test_a_private_folder_stays_private(tmp_path):
    (out := tmp_path / "private").mkdir(0o700)
    pack(FORMAT_1 / "best", out)
    assert out.stat().st_mode & 0o777 == 0o700


def test_onnx_for_another_model_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(SerError, match=r"best on Whisper.*this is best on egemaps"):
        pack(FORMAT_1 / "best", tmp_path / "out", onnx=True)
    assert not list(tmp_path.iterdir())
