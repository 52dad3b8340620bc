"""Random weights in the formats of the published VGGish and SoundNet."""

import itertools
import struct
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np

# Channels, kernel, padding and max-pool of each layer, as the authors train it.
SOUNDNET = [
    (16, 64, 32, 8),
    (32, 32, 16, 8),
    (64, 16, 8, None),
    (128, 8, 4, None),
    (256, 4, 2, 4),
    (512, 4, 2, None),
    (1024, 4, 2, None),
]


def make_vggish(folder, seed=0, width=128):
    """A SavedModel with VGGish's interface and patches, and one dense layer for its network."""
    import tensorflow as tf

    model = tf.Module()
    model.kernel = tf.Variable(np.float32(np.random.default_rng(seed).normal(0, 0.05, (64, width))))
    mel = tf.signal.linear_to_mel_weight_matrix(64, 257, 16_000, 125, 7500).numpy()

    @tf.function(input_signature=[tf.TensorSpec([None], tf.float32)], autograph=False)
    def embed(waveform):
        log_mel = tf.math.log(tf.abs(tf.signal.stft(waveform, 400, 160, 512)) @ mel + 0.01)
        return tf.reduce_mean(tf.signal.frame(log_mel, 96, 96, axis=0), axis=1) @ model.kernel

    model.__call__ = embed
    tf.saved_model.save(model, str(folder))
    return folder


class Lua(NamedTuple):
    """An instance of a Torch7 class."""

    kind: str
    fields: dict


def make_soundnet(path, seed=0, layers=SOUNDNET):
    """A Torch7 file with the authors' modules in their order."""
    modules = soundnet_modules(seed, layers)
    with path.open("wb") as file:
        file.writelines(_serialise(Lua("nn.Sequential", {"modules": modules}), itertools.count(1)))
    return path


def soundnet_modules(seed=0, layers=SOUNDNET):
    rng = np.random.default_rng(seed)
    modules, inputs = [], 1
    for channels, kernel, padding, pool in layers:
        modules += [
            _convolution(rng, inputs, channels, kernel, padding),
            _batch_norm(rng, channels),
            Lua("cudnn.ReLU", {"inplace": True}),
        ]
        if pool:
            modules.append(Lua("cudnn.SpatialMaxPooling", {"kH": pool, "dH": pool}))
        inputs = channels
    heads = [_convolution(rng, inputs, classes, 8, 0) for classes in (10, 4)]
    return [*modules, Lua("nn.ConcatTable", {"modules": heads, "output": [np.zeros(2)] * 2})]


def _convolution(rng, inputs, channels, kernel, padding):
    weight = rng.normal(0, (inputs * kernel) ** -0.5, (channels, inputs, kernel, 1))
    fields = {"weight": weight, "bias": rng.normal(0, 0.5, channels)}
    return Lua("cudnn.SpatialConvolution", fields | {"kH": kernel, "dH": 2, "padH": padding})


def _batch_norm(rng, channels):
    variance = rng.uniform(0.3, 1.5, channels)
    gain = rng.normal(1, 0.2, channels)
    # A nearly dead channel shows a wrong epsilon, and a negative gain a misplaced max-pool.
    variance[0], gain[0], gain[1] = 1e-6, 3e-3, -1
    fields = {
        "weight": gain,
        "bias": rng.normal(0, 0.5, channels),
        "running_mean": rng.normal(0, 0.5, channels),
        "running_var": variance,
        "eps": 1e-5,
        "train": False,
    }
    return Lua("nn.SpatialBatchNormalization", fields)


def _serialise(value, references):
    """Torch7's binary format: a type code, then the value."""
    match value:
        case bool():
            yield struct.pack("<ii", 5, value)
        case int() | float():
            yield struct.pack("<id", 1, value)
        case str():
            yield struct.pack("<i", 2) + _string(value)
        case Lua(kind, fields):
            yield _object(kind, references)
            yield from _serialise(fields, references)
        case list():
            yield from _serialise(dict(enumerate(value, start=1)), references)
        case dict():
            yield struct.pack("<iii", 3, next(references), len(value))
            # Lua keeps no order among a table's keys.
            for part in itertools.chain.from_iterable(reversed(value.items())):
                yield from _serialise(part, references)
        case np.ndarray():
            strides = [stride // value.itemsize for stride in value.strides]
            yield _object("torch.CudaTensor", references)
            yield struct.pack(f"<i{2 * value.ndim + 1}q", value.ndim, *value.shape, *strides, 1)
            yield _object("torch.CudaStorage", references) + struct.pack("<q", value.size)
            yield value.astype("<f4").tobytes()


def _object(kind, references):
    return struct.pack("<ii", 4, next(references)) + _string("V 1") + _string(kind)


def _string(text):
    return struct.pack("<i", len(text)) + text.encode()


@contextmanager
def served(folder):
    """The address of a loopback server for this folder."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
