"""`model.onnx` in plain onnxruntime, against what ser itself predicts."""

import json
import re
from contextlib import chdir

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ser
from ser.audio import RATE, speech
from ser.audio.preprocessing import preprocess
from ser.audio.settings import AudioSettings
from ser.core.code import ROOT
from ser.corpora.synthetic import STYLES, speak, write_wav
from ser.deployment import onnx_model
from ser.deployment.packing import pack
from ser.errors import SerError
from ser.tracing.array import Traced
from ser.tracing.graph import Graph
from tests.deployment.models import trained
from tests.recordings import read

LEVELLED = AudioSettings(trim=True, normalize=True)
HISS = np.random.default_rng(0).normal(0, 3e-4, 2 * RATE)
SOUNDS = {
    **{style: speak(style, "new", 1) for style in STYLES},
    "pause": HISS[:RATE],
    "long pause": HISS,
    "zeros": np.zeros(RATE // 3),
    "bang": 3000 * HISS[:800] * np.linspace(1, 0, 800),
    "tone": 0.2 * np.sin(np.arange(RATE) * 0.3),
}


def joined(*names):
    return np.concatenate([SOUNDS[name] for name in names]).astype(np.float32)


def opened(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return lambda audio: dict(zip(names, session.run(names, {"audio": audio}), strict=True))


def assert_alike(found, prediction, folder):
    index = json.loads((folder / "bundle.json").read_text())
    wanted = {
        "probabilities": [prediction.probabilities[name] for name in index["classes"]],
        "ratings": [prediction.ratings[name] for name in index["ratings"]],
        "rating_intervals": [prediction.rating_intervals[name] for name in index["ratings"]],
    }
    assert 0 < found.pop("speech_seconds") <= prediction.duration + 0.032
    assert list(found) == [name for name, values in wanted.items() if values]
    for name, values in found.items():
        assert values.dtype == np.float32
        np.testing.assert_allclose(values, wanted[name], atol=1e-3)


@pytest.fixture(scope="module")
def graph(packed):
    onnx.checker.check_model(model := onnx.load(packed / "model.onnx"))
    index = json.loads((packed / "bundle.json").read_text())
    named = {each.key: json.loads(each.value) for each in model.metadata_props}
    assert named == {key: index[key] for key in ("classes", "ratings")}
    return opened(packed / "model.onnx")


@pytest.fixture(scope="module")
def front_end():
    """The graph's first half, with the speech that the encoder gets as an output."""
    traced = Graph()
    audio = Traced(traced, traced.declare(np.float32, [None], "audio"))
    signal = preprocess(audio, LEVELLED, speech.detect(audio).kept)
    return opened(traced.model("", ["audio"], {"signal": signal.name}).SerializeToString())


UTTERANCES = {
    "plain": joined("anger"),
    "faint": joined("sadness") * 1e-4,
    "16-bit scale": joined("happiness") * 32768,
    "among other sounds": joined("bang", "pause", "neutral", "pause", "tone"),
    "brief": speak("anger", "new", 2, 0.6),
    "long": speak("neutral", "new", 2, 9.0),
    "unfamiliar": np.sign(joined("anger")) * np.abs(joined("anger")) ** 4,
    "real": read(ROOT / "tests/format_1/clip.wav"),
}


@pytest.mark.parametrize("kind", UTTERANCES)
def test_the_graph_answers_as_the_bundle_does(graph, packed, kind):
    prediction = ser.load(packed).predict(UTTERANCES[kind], RATE)
    assert_alike(graph(UTTERANCES[kind]), prediction, packed)


@settings(max_examples=12)
@given(st.lists(st.sampled_from(sorted(SOUNDS)), min_size=1, max_size=4), st.integers(0, 600))
def test_the_graph_cuts_and_levels_any_recording_as_training_does(front_end, names, start):
    audio = joined(*names, "zeros")[start:]
    wanted = preprocess(audio, LEVELLED, speech.detect(audio).kept)
    np.testing.assert_allclose(front_end(audio)["signal"], wanted, atol=1e-6)


@pytest.mark.parametrize("audio", [np.zeros(1600), np.ones(1601), np.eye(1, 1600)[0], HISS])
def test_without_speech_all_classes_are_equally_likely(graph, audio):
    found = graph(audio.astype(np.float32))
    np.testing.assert_allclose(found["probabilities"], 1 / len(STYLES))
    assert np.isfinite(found["ratings"]).all() and found["speech_seconds"] == 0


def test_only_the_first_30_seconds_of_speech_are_heard(graph):
    start = np.tile(joined("anger"), 33 * RATE // len(SOUNDS["anger"]))
    ending = joined("happiness", "sadness")
    # Each ending has the same power, which sets the level.
    one, other = (graph(np.r_[start, end])["ratings"] for end in (ending, ending[::-1]))
    np.testing.assert_allclose(one, other, atol=0.01)


def test_a_model_of_ratings_alone_on_two_groups(home, tmp_path):
    changes = {
        "features.whisper.model": home / "whisper",
        "best.groups": ["whisper_inner", "whisper"],
        "audio.trim": False,
    }
    model = trained(tmp_path / "project", home / "clips", changes, classes=False)
    pack(model, packed := tmp_path / "packed", onnx=True)
    audio = joined("pause", "anger")
    assert_alike(opened(packed / "model.onnx")(audio), ser.load(model).predict(audio, RATE), packed)
    assert len(list(packed.glob("weights/*"))) == 1


def test_a_graph_that_differs_from_the_bundle_is_not_written(packed, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_model, "softened", lambda chances, seconds: chances[[1, 2, 3, 0]])
    with pytest.raises(SerError, match="differs from the model"):
        pack(packed, tmp_path / "out", onnx=True)
    assert not list(tmp_path.iterdir())


def test_the_example_in_the_docs(packed, tmp_path, capsys):
    (example,) = re.findall("```python\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)
    (tmp_path / "packed").symlink_to(packed)
    write_wav(tmp_path / "utterance.wav", SOUNDS["sadness"])
    with chdir(tmp_path):
        exec(example, {})
    prediction = ser.load(packed).predict(tmp_path / "utterance.wav")
    label, probability = capsys.readouterr().out.split()
    assert label == prediction.label
    assert float(probability) == pytest.approx(prediction.probabilities[label], abs=1e-3)
