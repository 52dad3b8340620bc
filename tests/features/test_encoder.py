"""The group `encoder` against transformers' own loading and forward pass."""

import json
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import load_file, save_file

from ser.corpora.synthetic import speak
from ser.errors import SerError
from ser.features import encoder, encoder_frames, whisper
from ser.features.probe import changed_columns, probe_sounds
from tests.made_encoders import tiny_encoder
from tests.mock_hub import mock_hub
from tests.projects import tiny_whisper

OLD, NEW = "a" * 40, "b" * 40
CLIP = speak("anger", 1, 1)
LARGE = {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}
MODELS = {
    "wav2vec2 for CTC": {"kind": "wav2vec2", "head": "ForCTC"},
    "wav2vec2 for pretraining": {"kind": "wav2vec2", "head": "ForPreTraining", **LARGE},
    "HuBERT for classes": {"kind": "hubert", "head": "ForAudioClassification", **LARGE},
    "WavLM": {"kind": "wavlm", "normalize": False},
    "w2v-BERT": {"kind": "wav2vec2-bert"},
    "w2v-BERT for CTC": {"kind": "wav2vec2-bert", "head": "ForCTC", "add_adapter": True},
    "data2vec": {"kind": "data2vec-audio"},
}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"), head="ForCTC")


@pytest.fixture
def folder(published, tmp_path):
    return shutil.copytree(published, tmp_path / "model")


def values(model, samples=CLIP):
    return encoder.Group(str(model), "float32").load()(samples)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@torch.no_grad()
def reference(model, clips):
    """Each clip's (layers, frames, width), without the frame that w2v-BERT fills up and masks."""
    network = transformers.AutoModel.from_pretrained(model)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(model)
    found = []
    for samples in clips:
        inputs = extractor(samples, sampling_rate=16_000, return_tensors="pt")
        states = torch.cat(network(**inputs, output_hidden_states=True).hidden_states[1:])
        real = inputs["attention_mask"].sum() if "input_features" in inputs else None
        found.append(states[:, :real].numpy())
    return found


def test_real_wav2vec2_equals_transformers():
    name = "facebook/wav2vec2-base-960h"
    try:
        hf_hub_download(name, "config.json")
    except LocalEntryNotFoundError:
        pytest.skip(f"needs {name}, and huggingface.co cannot be reached")
    (expected,) = reference(name, [CLIP])
    assert len(encoder.Group(name).columns()) == 12 * 768
    np.testing.assert_allclose(values(name), expected.mean(axis=1).ravel(), atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_means_and_frames_equal_transformers(name, tmp_path):
    model = str(tiny_encoder(tmp_path, **MODELS[name]))
    group, framed = encoder.Group(model, "float32"), encoder_frames.Group(model, "float32")
    means, frames = group.load(), framed.load()
    clips = [speak("anger", 1, 1, seconds) for seconds in (0.1, 1.337, 1.347)]
    for samples, states in zip(clips, reference(model, clips), strict=True):
        np.testing.assert_allclose(means(samples), states.mean(axis=1).ravel(), atol=1e-4)
        runs = [states[1, at : at + 4].mean(axis=0) for at in range(0, states.shape[1], 4)]
        np.testing.assert_allclose(frames(samples), runs, atol=1e-4)
    assert (len(group.columns()), framed.columns()[0]) == (4 * 32, "layer2_0")
    for samples in (np.zeros(1600, np.float32), CLIP[:10]):
        assert np.isfinite(means(samples)).all()


def test_long_audio_is_heard_in_windows(published):
    first, second = speak("anger", 1, 1, 11), speak("sadness", 1, 1, 11)
    run = encoder.Group(str(published), "float32").load()
    np.testing.assert_allclose(run(np.r_[first, second]), (run(first) + run(second)) / 2, atol=1e-5)


def test_threads_get_what_each_clip_gives_alone(tmp_path, monkeypatch):
    """Rotary position embeddings remember the length of the last clip."""
    tiny_encoder(tmp_path, "wav2vec2-bert", position_embeddings_type="rotary")
    run = encoder.Group(str(tmp_path), "float32").load()
    clips = [speak("anger", 1, take, 0.1 + take / 20) for take in (0, 1, 1, 0)]
    alone = [run(samples) for samples in clips]
    # They call this between noting the length and storing its embeddings. Other threads run then.
    stack = torch.stack
    monkeypatch.setattr(torch, "stack", lambda *args: time.sleep(0.02) or stack(*args))
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(run, clips * 4)), alone * 4, atol=1e-6)


@pytest.mark.parametrize("kind", ["wavlm", "wav2vec2-bert"])
def test_bfloat16_passes_the_probe_of_float32(kind, tmp_path):
    model = str(tiny_encoder(tmp_path, kind))
    exact, quick = encoder.Group(model, "float32"), encoder.Group(model, "bfloat16")
    recorded, found = (group.load()(probe_sounds(True)[0])[None] for group in (exact, quick))
    assert not np.array_equal(recorded, found)
    assert not len(changed_columns(recorded, found, quick.tolerance(exact.record()), True))


def test_other_forms_of_one_model_give_its_values(published, tmp_path):
    """A shard for each tensor, and the feature extractor's settings inside a processor's."""
    model = transformers.AutoModelForCTC.from_pretrained(published)
    model.save_pretrained(tmp_path, max_shard_size=1)
    settings = json.loads((published / "preprocessor_config.json").read_text())
    (tmp_path / "processor_config.json").write_text(json.dumps({"feature_extractor": settings}))
    np.testing.assert_array_equal(values(tmp_path), values(published))


def test_the_record_follows_the_settings_as_well_as_the_tensors(folder):
    def weights():
        return tuple(encoder.Group(str(folder)).record()["weights"])

    seen = {weights()}
    edit(folder / "preprocessor_config.json", do_normalize=False)
    seen.add(weights())
    edit(folder / "config.json", layer_norm_eps=0.1)
    assert len(seen | {weights()}) == 3


def test_a_hub_model_is_downloaded_once_at_its_revision(published, tmp_path):
    other = tiny_encoder(tmp_path / "other", seed=1, normalize=False)
    with mock_hub(tmp_path) as hub:
        hub.push("lab/model", published, OLD, tag="v1")
        hub.push("lab/model", other, NEW)
        for file in ("config.json", "model.safetensors"):  # As another program leaves the cache.
            hf_hub_download("lab/model", file)
        hub.restart(offline=True)
        with pytest.raises(SerError, match="processor_config.json could not be downloaded"):  # noqa: RUF043
            values("lab/model")
        for offline in (False, True):
            hub.restart(offline=offline)
            np.testing.assert_array_equal(values("lab/model@v1"), values(published))
            np.testing.assert_array_equal(values("lab/model"), values(other))
        hub.restart()
        assert encoder.Group("lab/model@v1").pinned().model == f"lab/model@{OLD}"
        assert not hub.requests


def test_a_pickle_gives_its_tensors_and_runs_no_code(published, folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    # Older checkpoints name the two parts of a normalised weight so.
    tensors = {
        name.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): tensor
        for name, tensor in load_file(published / "model.safetensors").items()
    }
    (folder / "model.safetensors").unlink()
    with mock_hub(tmp_path) as hub:
        for name, state in (("lab/plain", tensors), ("lab/trap", {"weights": Trap()})):
            torch.save(state, folder / "pytorch_model.bin")
            hub.push(name, folder, OLD)
        np.testing.assert_array_equal(values("lab/plain"), values(published))
        with pytest.raises(SerError, match="not safe to load"):
            values("lab/trap")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("file", ["config.json", "preprocessor_config.json"])
def test_a_models_own_code_is_never_run(folder, file):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = ["AutoConfig", "AutoModel", "AutoFeatureExtractor"]
    edit(folder / file, auto_map=dict.fromkeys(classes, "own.Own"))
    with pytest.raises(SerError, match="code of its own"):
        values(folder)
    assert not (folder / "ran").exists()


def test_settings_cannot_name_other_weights_or_kernels(published, folder):
    other = {"transformers_weights": "adapter_model.bin", "attn_implementation": "no such kernel"}
    edit(folder / "config.json", **other)
    np.testing.assert_array_equal(values(folder), values(published))


@pytest.mark.parametrize("fault", ["missing", "misshapen"])
def test_weights_that_transformers_would_make_up_are_an_error(published, folder, fault):
    tensors, name = load_file(published / "model.safetensors"), "encoder.layers.3.layer_norm.bias"
    whole = tensors.pop(f"wav2vec2.{name}")
    if fault == "misshapen":
        tensors[f"wav2vec2.{name}"] = whole[:-1]
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(SerError, match=f"lacks 1 of the weights.*{name}"):
        values(folder)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", {"model_type": "of_next_year"}, "of_next_year.*Upgrade transformers"),
        ("config.json", {"is_encoder_decoder": True}, "not an encoder alone"),
        ("config.json", {"quantization_config": {}}, "quantised"),
        ("preprocessor_config.json", {"sampling_rate": 24_000}, "24000 Hz"),
    ],
)
def test_a_model_that_cannot_serve_says_why(folder, file, change, message):
    edit(folder / file, **change)
    with pytest.raises(SerError, match=f"features.encoder.model.*{message}"):
        values(folder)


def test_other_kinds_of_model_get_a_message(published, tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.BertModel(transformers.BertConfig(**sizes)).save_pretrained(tmp_path / "text")
    with pytest.raises(SerError, match="bert model with no feature extractor for audio"):
        values(tmp_path / "text")
    transformers.ASTModel(transformers.ASTConfig(**sizes)).save_pretrained(tmp_path / "patches")
    transformers.ASTFeatureExtractor().save_pretrained(tmp_path / "patches")
    with pytest.raises(SerError, match="no frames over time"):
        values(tmp_path / "patches")
    with pytest.raises(SerError, match="Use the group `whisper`"):
        values(tiny_whisper(tmp_path / "whisper"))
    with pytest.raises(SerError, match="use the group `encoder`"):
        whisper.Group(str(published)).record()


def test_without_the_extra_nothing_is_downloaded(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with mock_hub(tmp_path) as hub, pytest.raises(SerError, match=r"\[encoder\]"):
        encoder.Group().pinned()
    assert not hub.requests


def test_loading_is_silent_and_leaves_transformers_as_it_was(published, capfd):
    verbosity = transformers.logging.get_verbosity()
    values(published)
    assert capfd.readouterr() == ("", "")
    assert transformers.logging.get_verbosity() == verbosity
