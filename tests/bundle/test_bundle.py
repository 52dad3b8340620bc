import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ser
from ser.bundle.export import export
from ser.bundle.storage import FORMAT, read_bundle, write_bundle
from ser.compute import device
from ser.core.code import ROOT
from ser.corpora.synthetic import generate, speak
from ser.errors import SerError
from ser.features import frames, is10, loading, pretrained_group, smile, whisper
from ser.features.whisper_encoder import Encoder
from tests.mock_hub import mock_hub, saved_as
from tests.projects import SYSTEMS, Project, only, tiny_whisper

UNHEARD = "s04"
OLD, NEW = "a" * 40, "b" * 40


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
    saved_as(tiny_whisper(root / "whisper"), gone / "whisper", "model.safetensors", sharded=True)
    (gone / "whisper" / "pytorch_model.bin").write_bytes(b"a pickle")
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


def test_groups_that_share_weights_carry_one_copy_of_the_encoders_shards(bundle):
    shards = sorted(path.name for path in bundle.glob("weights/*/*.safetensors"))
    assert shards == [f"model-0000{number}-of-00003.safetensors" for number in (1, 2)]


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
        ({"format": FORMAT + 1}, "newer version: upgrade ser"),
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


def after(owner, name, change):
    """A change to what a function returns."""
    original = getattr(owner, name)
    return owner, name, lambda *args, **options: change(original(*args, **options))


def smallest_doubled(values):
    """Three of IS10's MFCC columns, which are far smaller than its largest."""
    names = is10.Group().columns()
    slopes = [names.index(f"mfcc_sma_de[{number}]_linregc1") for number in (3, 4, 5)]
    values[slopes] *= 2
    return values


def first_block_twice(encoder, *args, start=Encoder.__init__):
    start(encoder, *args)
    encoder.blocks[1] = encoder.blocks[0]


def without_padding(encoder, padding, attend_to=Encoder.attend_to):
    attend_to(encoder, padding[:, :, :, :0])


def other_mel_scale():
    from librosa import filters

    mel = filters.mel(sr=16_000, n_fft=frames.FFT, n_mels=frames.MELS, htk=True).T
    return after(frames, "_filter_banks", lambda banks: banks | {"mel": mel})


EXTRACTOR_CHANGES = {
    "mel floor": lambda: after(Encoder, "_log_mel", lambda mel: mel.clamp(min=mel.max() - 7 / 4)),
    "block": lambda: (Encoder, "__init__", first_block_twice),
    "padding": lambda: (Encoder, "attend_to", without_padding),
    "column order": lambda: after(Encoder, "batch_means", lambda values: values.roll(1)),
    "column count": lambda: after(Encoder, "batch_means", lambda values: values[:, :-1]),
    "NaN": lambda: after(Encoder, "means", lambda clips: [np.r_[np.nan, clips[0][1:]]]),
    "small columns": lambda: after(smile, "_functionals", smallest_doubled),
    "librosa": other_mel_scale,
}


@pytest.fixture
def fresh_extractors():
    loading._load.cache_clear()
    yield
    loading._load.cache_clear()


def as_if_made_in(precision, folder, into):
    """The bundle with its own probe, as if `auto` had meant this precision."""
    bundle, state = read_bundle(folder)
    features = [
        replace(
            group,
            made_with=group.made_with | {"precision": precision},
            options=group.options
            | {"model": str(folder / group.options["model"]), "precision": "auto"},
        )
        for group in bundle.features
    ]
    write_bundle(into, replace(bundle, features=features), state, "")
    return into


@pytest.mark.parametrize(
    ("system", "group", "change"),
    [
        *(("best", "whisper", change) for change in list(EXTRACTOR_CHANGES)[:6]),
        ("baseline", "mfcc", "small columns"),
        ("scbamm", "frames", "librosa"),
    ],
)
def test_a_changed_extractor_is_refused(
    held_out, root, tmp_path, monkeypatch, fresh_extractors, system, group, change
):
    folder = root / system
    if system == "best":
        folder = as_if_made_in("bfloat16", folder, tmp_path / "model")
    ser.load(folder)
    loading._load.cache_clear()
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(*EXTRACTOR_CHANGES[change]())
    with pytest.raises(SerError, match=f"group {group}.* no longer computes.*train it again"):
        ser.load(folder)


def test_a_bundle_made_in_float32_opens_in_bfloat16(held_out, root, monkeypatch, fresh_extractors):
    clip = speak("anger", 1, 1)
    exact = ser.load(root / "best").predict(clip, 16_000).probabilities
    monkeypatch.setattr(pretrained_group, "resolve_precision", lambda *wanted: "bfloat16")
    rounded = ser.load(root / "best").predict(clip, 16_000).probabilities
    assert rounded != exact and max(rounded, key=rounded.get) == "anger"


@pytest.mark.skipif(not device.has_int8(device.pick_device()), reason="needs AVX2, and no GPU")
def test_only_a_bundle_made_in_int8_predicts_in_it(held_out, root, tmp_path, monkeypatch):
    monkeypatch.setattr(device, "has_bfloat16", lambda _: False)
    clip = speak("anger", 1, 1)
    exact = ser.load(root / "best").predict(clip, 16_000).probabilities

    def predicted(made_in):
        folder = as_if_made_in(made_in, root / "best", tmp_path / made_in)
        return ser.load(folder).predict(clip, 16_000).probabilities

    assert predicted("float32") == predicted("bfloat16") == exact
    # Random weights give features that hardly vary, so rounding moves the probabilities far.
    rounded = predicted("int8")
    assert rounded != exact and max(rounded, key=rounded.get) == max(exact, key=exact.get)


def test_scores_without_intervals_travel_in_a_bundle(held_out, root, tmp_path):
    bundle, state = read_bundle(root / "scbamm")
    scores = bundle.held_out | {"uar_low": None, "uar_high": None, "dev_uar": 0.5}
    write_bundle(tmp_path / "model", replace(bundle, held_out=scores), state, "")
    assert read_bundle(tmp_path / "model")[0].held_out == scores
    assert ser.load(tmp_path / "model").predict(speak("anger", 1, 1), 16_000).label


def test_a_bundle_of_format_1_opens_whole(real_corpus):
    corpus = real_corpus("emodb")
    folder = corpus.parent.parent / "released" / "bundle-1"
    if not folder.is_dir():
        pytest.skip("needs released/bundle-1 beside $SER_CORPORA")
    index = json.loads((folder / "bundle.json").read_text())
    assert index["format"] == 1 and read_bundle(folder)[0].held_out == index["held_out"]
    model = ser.load(folder)
    assert model.classes == sorted(index["classes"])
    assert model.predict(next(corpus.rglob("03a02Wb.*"))).label == "anger"


def test_prediction_leaves_the_host_program_as_it_was(held_out, root):
    clips = sorted((root / "all").rglob(f"{UNHEARD}*"))[:4]
    command = [sys.executable, "-m", "tests.host_program", root, *clips]
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("KMP_", "SER_WORK"))}
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def test_a_bundle_keeps_to_the_commit_that_it_was_trained_with(held_out, root, tmp_path):
    settings = {"features.groups": ["whisper"], "best.groups": ["whisper"], "best.copies": 0}
    settings |= only("best") | {"corpus.path": tmp_path / "clips", "features.whisper.model": "a/b"}
    generate(tmp_path / "clips", speakers=4, takes=1)
    other = tiny_whisper(tmp_path / "other", seed=1)
    with mock_hub(tmp_path) as hub:
        hub.push("a/b", root / "whisper", OLD)
        bundle = Project(tmp_path / "project", settings).run().data / "model"
        assert not (bundle / "weights").exists()
        assert "synthetic audio" in (bundle / "README.md").read_text()

        hub.push("a/b", other, NEW)
        hub.restart(cache="second")
        assert ser.load(bundle).classes
        assert {revision for _, revision, _ in hub.requests} == {OLD}

        # Offline, a later commit serves if it has the same weights.
        hub.push("a/b", root / "whisper", NEW)
        hub.restart(cache="third")
        whisper.Group("a/b").record()
        hub.restart(offline=True)
        assert ser.load(bundle).classes

        hub.push("a/b", other, OLD)
        hub.restart(cache="fourth")
        with pytest.raises(SerError, match="not those that"):
            ser.load(bundle)
