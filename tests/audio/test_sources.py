"""A recording gives the same samples in every form that Python holds it in."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from ser.audio import sources
from ser.errors import SerError
from tests.audio.test_decoding import noise, saved

SIGNAL = noise(5000, bits=8)


def flac():
    return saved(io.BytesIO(), SIGNAL, format="FLAC").getvalue()


def samples(source, rate=None, notes=None):
    assert sources.is_recording(source)
    with sources.opened(source, rate) as read:
        return np.concatenate(list(read(None, notes)))


class Socket:
    """Cannot seek, and gives fewer bytes than are asked for."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def read(self, count):
        return self._data.read(min(count, 1000))


class AudioDecoder:
    """Answers two keys and no other, as the class in `datasets` does."""

    def __getitem__(self, key):
        if key not in ("array", "sampling_rate"):
            raise TypeError("not subscriptable")
        return SIGNAL if key == "array" else 16_000


@pytest.mark.parametrize(
    ("source", "rate"),
    [
        pytest.param(flac(), None, id="bytes"),
        pytest.param(bytearray(flac()), 16_000, id="bytearray"),
        (memoryview(flac()), None),
        (Socket(flac()), None),
        (SIGNAL, np.int64(16_000)),
        (SIGNAL.tolist(), 16_000.0),
        ([SIGNAL.tolist()] * 2, 16_000),
        (pd.Series(SIGNAL), 16_000),
        ({"array": SIGNAL, "sampling_rate": 16_000, "path": "gone.wav"}, None),
        ({"array": SIGNAL.tolist()}, 16_000),
        ({"bytes": flac(), "path": "gone.wav"}, None),
        (AudioDecoder(), None),
    ],
)
def test_each_form_gives_the_samples(source, rate):
    assert np.array_equal(samples(source, rate), SIGNAL)


def test_paths_and_open_files(tmp_path):
    path = saved(tmp_path / "a.wav", SIGNAL)
    with path.open("rb") as file:
        for source in (path, str(path), {"bytes": None, "path": str(path)}, file, file):
            assert np.array_equal(samples(source), SIGNAL)
            assert sources.name_of(source) == str(path)
        assert not file.closed
    with path.open() as text, pytest.raises(SerError, match=r'a\.wav is open as text.*"rb"'):
        samples(text)
    with pytest.raises(SerError, match=r"a\.wav cannot be read .*closed"):
        samples(file)


def test_a_buffer_is_read_wherever_it_stands():
    soundfile.write(written := io.BytesIO(), SIGNAL, 16_000, format="WAV")
    (inside := io.BytesIO(b"archive" + flac())).seek(7)
    for buffer in (written, inside):
        assert np.array_equal(samples(buffer), SIGNAL)


def test_tensors():
    import torch

    for dtype in (torch.bfloat16, torch.float16, torch.float64):
        tensor = torch.tensor(SIGNAL[None], dtype=dtype, requires_grad=True)
        assert np.array_equal(samples(tensor, torch.tensor(16_000)), SIGNAL)
    assert np.array_equal(samples(torch.tensor(SIGNAL * 2**15).short(), 16_000), SIGNAL)


def test_a_loss_in_bytes_is_noted():
    wav = saved(io.BytesIO(), SIGNAL, format="WAV").getvalue()
    samples({"bytes": wav[:-3200], "path": "a.wav"}, notes=(notes := []))
    assert notes == ["a.wav is cut off or damaged: 0.100 s of it is missing."]


@pytest.mark.parametrize(
    ("source", "rate", "message"),
    [
        (SIGNAL, None, "no sample rate"),
        ({"array": SIGNAL}, None, "no sample rate"),
        (SIGNAL, "16000", "Give a number"),
        (SIGNAL, True, "Give a number"),
        (SIGNAL, float("nan"), "sample rate of nan"),
        ({"array": SIGNAL, "sampling_rate": 8000}, 16_000, "8000 Hz, but sample_rate is 16000"),
        pytest.param(flac(), 8000, "16000 Hz, but sample_rate is 8000", id="other rate"),
        pytest.param(SIGNAL.astype("f4").tobytes(), 16_000, "no header", id="bare samples"),
        (b"", None, "is empty"),
        ([0.1, "x", 0.2], 16_000, "Give numbers"),
        ([0.1, [0.2], 0.3], 16_000, "Give a path"),
        ({"audio": {"array": SIGNAL}}, None, r"keys \['audio'\]. Give a path"),
        ((SIGNAL, 16_000), None, "type tuple. Give a path"),
        (None, None, "type NoneType. Give a path"),
        (3, None, "type int. Give a path"),
        (np.float32(3), 16_000, "Give numbers"),
    ],
)
def test_anything_else_is_told_what_to_give(source, rate, message):
    with pytest.raises(SerError, match=message):
        samples(source, rate)


def test_collections_are_not_one_recording():
    paths = ["a.wav", "b.wav"]
    forms = [[], paths, tuple(paths), np.array(paths), pd.Series(paths), map(Path, paths)]
    forms += [[SIGNAL, SIGNAL], [[0.1], [0.1, 0.2]], [b"a"], [{"array": SIGNAL}]]
    assert not any(map(sources.is_recording, forms))
