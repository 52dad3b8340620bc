from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import leaky_relu

from ser.audio.settings import AudioSettings
from ser.augment.voices import Revoiced
from ser.nn.dropout import Dropout
from ser.splits.targets import Targets
from ser.systems.scbamm import model as scbamm
from ser.systems.scbamm.batching import padded
from ser.systems.scbamm.network import Dimensions, Network
from tests.projects import tiny_settings

SETTINGS = tiny_settings().scbamm


def network(skip=True, fixed_length=0):
    torch.manual_seed(0)
    return Network(Dimensions(5, 8, 4, 3, 1, skip, fixed_length)).eval()


@torch.no_grad()
@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.integers(0, 9))
def test_a_clip_is_the_same_alone_and_in_a_padded_batch(lengths, extra):
    model = network()
    batch = 10 * torch.randn(len(lengths), max(lengths) + extra, 5)  # Even the padding is noise.
    scores, attention = model(batch, torch.tensor(lengths))
    for row, length in enumerate(lengths):
        alone, weights = model(batch[row : row + 1, :length], torch.tensor([length]))
        torch.testing.assert_close(scores[row], alone[0])
        torch.testing.assert_close(attention[row, :length], weights[0])
        assert not attention[row, length:].any()


@torch.no_grad()
@pytest.mark.parametrize("skip", [True, False])
def test_it_equals_the_papers_layers_with_torchs_own_bilstm(skip):
    model = network(skip)
    clip = torch.randn(1, 17, 5)
    bilstm = torch.nn.LSTM(16 if skip else 8, 4, batch_first=True, bidirectional=True)
    backwards = {
        f"{name}_reverse": value for name, value in model.bilstm.backwards.state_dict().items()
    }
    bilstm.load_state_dict(model.bilstm.forwards.state_dict() | backwards)
    first = leaky_relu(model.dense1(clip))
    second = leaky_relu(model.dense2(first))
    convolved = leaky_relu(torch.nn.Conv1d.forward(model.convolution, second.mT).mT)
    states = bilstm(torch.cat([convolved, first], 2) if skip else convolved)[0][0]
    expected = model.output((states @ model.attention.weight[0]).softmax(0) @ states)
    torch.testing.assert_close(model(clip, torch.tensor([17]))[0][0], expected)


@torch.no_grad()
def test_without_the_mask_padding_is_input():
    model = network(fixed_length=32)
    batches = [padded([np.ones((steps, 5))], model.dims) for steps in (1, 32, 33)]
    assert [steps.shape[1] for steps, _ in batches] == [32, 32, 64]
    assert model(*batches[0])[1].all()


def test_a_model_of_format_1_gives_the_scores_that_it_gave_then():
    """Release 1db34ea fitted the state, and computed `scores` and `attention` from `clip`."""
    stored = safetensors.numpy.load_file(Path(__file__).with_name("scbamm-format-1.safetensors"))
    scores, (attention,) = scbamm.scores(stored, [stored["clip"]])
    np.testing.assert_allclose(scores, stored["scores"], atol=1e-5)
    np.testing.assert_allclose(attention, stored["attention"], atol=1e-6)


@pytest.mark.parametrize("variant", ["scbamm", "scbam", "cbam"])
def test_the_papers_profile_has_the_papers_sizes(variant):
    clips = [np.random.default_rng(n).normal(size=(20, 36)).astype(np.float32) for n in range(2)]
    profile = replace(SETTINGS.paper, epochs=1)
    state, _ = scbamm.fit([clips], 10, Targets.of(["a", "b"], ["x", "y"]), variant, profile, 0.1, 0)
    assert state["network.first.weight"].shape == (512, 36)
    assert state["network.convolution.weight"].shape == (512, 512, 3)
    assert state["network.forwards.weight_ih_l0"].shape == (512, 512 if variant == "cbam" else 1024)
    assert Dimensions(*state["shape"]).fixed_length == (0 if variant == "scbamm" else 1024)


def test_it_learns_an_order_in_time_that_averages_hide():
    random = np.random.default_rng(0)
    labels = ["rise", "fall"] * 40
    clips = []
    for label in labels:
        ramp = np.linspace(-1, 1, random.integers(20, 60))[:: 1 if label == "rise" else -1]
        clips.append((ramp[:, None] + random.normal(0, 0.3, (len(ramp), 3))).astype(np.float32))
    targets = Targets.of(labels[:60], ["x"] * 60)
    state, curve = scbamm.fit([clips[:60]], 10, targets, "scbamm", SETTINGS.quick, 0.1, 0)
    scores, attention = scbamm.scores(state, clips[60:])
    assert list(np.take(targets.classes, scores.argmax(axis=1))) == labels[60:]
    assert curve[-1] < curve[0]
    assert [weights.sum() for weights in attention] == pytest.approx([1] * 20)


def test_training_hears_crops_from_all_over_every_voice(monkeypatch):
    heard = []
    forward = Network.forward
    monkeypatch.setattr(Network, "forward", lambda *a: heard.append(a[1]) or forward(*a))
    ramp = np.arange(50, dtype=np.float32)[:, None]
    profile = replace(SETTINGS.quick, epochs=60, step_ms=10, crop_ms=400, offset=0, masking=0)
    voices = [[ramp] * 4, [ramp + 100] * 4]
    state, _ = scbamm.fit(voices, 10, Targets.of("abab", "xxxx"), "scbamm", profile, 0, 0)
    crops = (torch.cat(heard)[..., 0].numpy() / state["scaler.gain"] + state["scaler.mean"]).round()
    assert crops.shape[1] == 40 and (np.diff(crops) == 1).all()
    assert set(crops[:, 0]) == {*range(11), *range(100, 111)}


def test_without_the_mask_training_pads_with_zeros_as_prediction_does(monkeypatch):
    heard = []
    forward = Network.forward
    monkeypatch.setattr(Network, "forward", lambda *a: heard.append(a[1]) or forward(*a))
    clips = [np.random.default_rng(n).normal(size=(40, 2)).astype(np.float32) for n in range(2)]
    profile = replace(SETTINGS.quick, epochs=1, masking=0)
    scbamm.fit([clips], 10, Targets.of("ab", "xx"), "scbam", profile, 0, 0)
    assert heard[0][:, :10].all() and not heard[0][:, 10:].any()


def test_another_voice_moves_pitch_and_tempo_together():
    tone = np.sin(2 * np.pi * 200 * np.arange(16_000) / 16_000).astype(np.float32)
    faster = Revoiced(AudioSettings(trim=False, normalize=False), 1.25)(tone)
    assert len(faster) == 12_800
    assert np.abs(np.fft.rfft(faster)).argmax() * 16_000 / len(faster) == 250


@pytest.mark.parametrize("share", [0.1, 0.5, 0.999999])
def test_dropout_drops_its_share_and_keeps_the_scale(share):
    torch.manual_seed(0)
    dropped = Dropout(share)(torch.ones(333, 1001))
    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.003)
    torch.testing.assert_close(dropped.max(), torch.tensor(1 / (1 - share)))
    assert Dropout(share).eval()(torch.ones(9)).eq(1).all()


def test_one_long_clip_does_not_pad_a_whole_batch(monkeypatch):
    sizes = []
    forward = Network.forward
    monkeypatch.setattr(Network, "forward", lambda *a: sizes.append(a[1].shape) or forward(*a))
    clips = [np.ones((frames, 2), np.float32) for frames in [100] * 11 + [30_000]]
    profile = replace(SETTINGS.quick, epochs=1, crop_ms=0, step_ms=40)
    scbamm.fit([clips], 10, Targets.of("ab" * 6, "x" * 12), "scbamm", profile, 0.1, 0)
    assert sum(clips * steps for clips, steps, _ in sizes) < 2 * 7500
