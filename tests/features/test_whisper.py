"""The true-length encoder against transformers' own."""

import numpy as np
import pytest
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.compute import device
from ser.corpora.synthetic import speak
from ser.errors import SerError
from ser.extraction.extract import extract
from ser.features import whisper, whisper_encoder, whisper_frames, whisper_inner, whisper_kernels
from tests.projects import tiny_whisper


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(tiny_whisper(tmp_path_factory.mktemp("whisper")))


@torch.no_grad()
def reference(model, samples, padded=False):
    """Each block's output, and its MLP activations and heads, over the clip's own frames."""
    encoder = WhisperModel.from_pretrained(model).encoder.eval()
    padding = "max_length" if padded else "longest"
    mel = WhisperFeatureExtractor()(samples, sampling_rate=16_000, padding=padding)
    mel = torch.tensor(mel["input_features"])
    frames = (len(samples) // 160 + 1) // 2
    states = torch.nn.functional.gelu(
        encoder.conv2(torch.nn.functional.gelu(encoder.conv1(mel)))
    ).mT
    states = states + encoder.embed_positions.weight[: states.shape[1]]
    outputs, activations, heads = [], [], []
    for layer in encoder.layers:
        layer.fc2.register_forward_pre_hook(lambda _, x: activations.append(x[0][0, :frames]))
        layer.self_attn.out_proj.register_forward_pre_hook(
            lambda _, x: heads.append(x[0][0, :frames])
        )
        states = layer(states, None)
        outputs.append(states[0, :frames])
    return torch.stack(outputs).numpy(), torch.cat(
        [torch.stack(activations), torch.stack(heads)], 2
    ).numpy()


@pytest.mark.parametrize("seconds", [0.1, 1.337, 30])
def test_every_layers_mean_equals_the_reference(model, seconds):
    samples = speak("anger", 1, 1, seconds)
    group = whisper.Group(model, "float32")
    values = group.load()(samples)
    assert len(values) == len(group.columns())
    np.testing.assert_allclose(values, reference(model, samples)[0].mean(axis=1).ravel(), atol=2e-4)


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_shorter_precision_stays_close_and_is_recorded(model, precision):
    if precision == "int8" and not device.has_int8(device.pick_device()):
        pytest.skip("needs x86 with AVX2, and no GPU")
    samples = speak("anger", 1, 1)
    exact, quick = whisper.Group(model, "float32"), whisper.Group(model, precision)
    error = quick.load()(samples) - exact.load()(samples)
    assert 0 < np.linalg.norm(error) < 0.02 * np.linalg.norm(exact.load()(samples))
    assert (exact.record()["precision"], quick.record()["precision"]) == ("float32", precision)


@pytest.mark.parametrize(
    ("has", "auto", "int8"),
    [
        ("", "float32", "float32"),
        ("int8", "int8", "int8"),
        ("bfloat16", "bfloat16", "bfloat16"),
        ("int8 bfloat16", "bfloat16", "int8"),
    ],
)
def test_the_precision_follows_the_hardware(model, monkeypatch, has, auto, int8):
    monkeypatch.setattr(device, "has_int8", lambda _: "int8" in has)
    monkeypatch.setattr(device, "has_bfloat16", lambda _: "bfloat16" in has)
    assert whisper.Group(model).record()["precision"] == auto
    assert whisper.Group(model, "int8").record()["precision"] == int8


@pytest.mark.parametrize(
    ("made_in", "has", "runs_in"),
    [
        ("int8", "int8", "int8"),
        ("int8", "bfloat16", "bfloat16"),
        ("float32", "int8 bfloat16", "bfloat16"),
        ("bfloat16", "int8", "float32"),
    ],
)
def test_a_model_trained_in_floats_keeps_the_fastest_floats(
    model, monkeypatch, made_in, has, runs_in
):
    monkeypatch.setattr(device, "has_int8", lambda _: "int8" in has)
    monkeypatch.setattr(device, "has_bfloat16", lambda _: "bfloat16" in has)
    assert whisper.Group(model).as_trained({"precision": made_in}).record()["precision"] == runs_in


def test_frames_are_the_middle_layer_in_runs_of_four(model):
    samples = speak("sadness", 1, 1, 1.7)
    states = reference(model, samples)[0][0]
    expected = [states[start : start + 4].mean(axis=0) for start in range(0, len(states), 4)]
    np.testing.assert_allclose(
        whisper_frames.Group(model, "float32").load()(samples), expected, atol=5e-4
    )


def test_remembered_padding_brings_activations_near_the_padded_encoders(model):
    samples = speak("neutral", 1, 1, 2)
    padded, cut = (reference(model, samples, p)[1][:2].mean(axis=1).ravel() for p in (True, False))
    ours = whisper_inner.Group(model, "float32").load()(samples)
    assert np.linalg.norm(ours - padded) < np.linalg.norm(cut - padded) / 3


def test_audio_past_30_seconds_is_heard_in_windows(model):
    first, second = speak("anger", 1, 1, 20), speak("sadness", 1, 1, 20)
    run = whisper.Group(model, "float32").load()
    np.testing.assert_allclose(run(np.r_[first, second]), (run(first) + run(second)) / 2, atol=1e-5)


def test_a_clip_is_the_same_alone_and_among_others(model):
    group, prepare = whisper.Group(model), Preprocessed(AudioSettings(True, True))
    clips = [(str(take), speak("anger", 2, take, 0.3 + take)) for take in range(4)]
    for (_, together), (_, samples) in zip(extract(group, prepare, clips), clips, strict=True):
        np.testing.assert_array_equal(together, group.load()(prepare(samples)))


@pytest.mark.parametrize("kind", [whisper, whisper_inner, whisper_frames])
def test_a_gpus_batches_give_each_clip_the_values_it_has_alone(model, kind, monkeypatch, tmp_path):
    seconds = [1.3, 0.01, 31, 0.32, 2, 0.315, 1.29, 0.7, 9, 0.04]
    clips = [  # Loud neighbours would show in a quiet clip's floor, ends or attention.
        (
            str(take),
            speak("anger", 2, take, 1 + length)[8000:][: int(length * 16e3)] / 30 ** (take % 3),
        )
        for take, length in enumerate(seconds)
    ]
    group, plain = kind.Group(model, "float32"), Preprocessed(AudioSettings(False, False))
    alone = [group.load()(plain(samples)) for _, samples in clips]

    monkeypatch.setenv("SER_CACHE", str(tmp_path))
    for table in (whisper.SECONDS_AT_ONCE, whisper_kernels.ATTENTION, whisper_kernels.SUMS):
        monkeypatch.setitem(table, "cpu", table["cuda"])
    monkeypatch.setitem(whisper_encoder.MOST_ROWS, "cpu", 2000)
    shapes, layers = [], whisper_encoder.Encoder.layers
    monkeypatch.setattr(
        whisper_encoder.Encoder,
        "layers",
        lambda encoder, batch: shapes.append(batch.frames.shape) or layers(encoder, batch),
    )
    for (_, together), expected in zip(extract(group, plain, clips), alone, strict=True):
        np.testing.assert_allclose(together, expected, atol=2e-5)
    assert max(windows for windows, _ in shapes) > 4
    assert max(windows * frames // 2 for windows, frames in shapes) <= 2000


def test_missing_or_damaged_weights_are_an_error(model, tmp_path):
    with pytest.raises(SerError, match=r"features\.whisper\.model.*model\.safetensors"):
        whisper.Group(str(tmp_path)).record()
    with pytest.raises(SerError, match="is no folder"):
        whisper.Group(str(tmp_path / "absent")).record()
    weights = tiny_whisper(tmp_path) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(SerError, match="damaged"):
        whisper.Group(str(tmp_path)).load()
