import shutil

import pytest
from safetensors.torch import load_file, save_file

import ser
from ser.corpora.synthetic import generate
from ser.deployment.packing import pack
from tests.deployment.models import COMMIT, HUB_NAME, trained
from tests.mock_hub import mock_hub
from tests.projects import tiny_whisper


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    """Clips, and a Whisper whose values fit float16 as the published ones do, bar one tensor."""
    home = tmp_path_factory.mktemp("deployment")
    generate(home / "clips", speakers=3, takes=1)
    weights = tiny_whisper(home / "whisper") / "model.safetensors"
    tensors = {k: v if "conv2" in k else v.half().float() for k, v in load_file(weights).items()}
    save_file({name: values.clone() for name, values in tensors.items()}, weights)
    return home


@pytest.fixture(scope="package")
def source(home):
    """A model of classes and ratings on a Whisper from the hub, and its answers for the clips."""
    with mock_hub(home) as hub:
        hub.push(HUB_NAME, home / "whisper", COMMIT)
        changes = {"features.whisper.model": HUB_NAME, "best.groups": ["whisper_attention"]}
        model = trained(home / "mixed", home / "clips", changes)
        pack(model, home / "packed", onnx=True)
        answers = [each.as_json() for each in ser.load(model).predict(home / "clips")]
    shutil.rmtree(home / "first")  # The hub's cache.
    return model, answers


@pytest.fixture(scope="package")
def packed(source, home):
    return home / "packed"
