"""One recording in any form that a Python program may hold it in."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Number, Real
from pathlib import Path
from typing import Any

import numpy as np

from ser.audio import containers, decoding
from ser.errors import SerError

BYTES = bytes | bytearray | memoryview
FORMS = (
    "Give a path, the bytes of an audio file, a binary file object, an array or tensor with its "
    'sample_rate, or {"array": ..., "sampling_rate": ...}.'
)


Reader = Callable[[decoding.Channel, list[str] | None], Iterator[np.ndarray]]
"""Gives a recording's 16 kHz samples, a few seconds at a time. The list gains notes on any loss."""


@contextmanager
def opened(source: Any, sample_rate: Any = None, name: str = "") -> Iterator[Reader]:
    """One recording, to be read from its start as often as needed."""
    name = name or name_of(source)
    rate = None if sample_rate is None else as_rate(sample_rate, name)
    if not _is_encoded(source) and not is_samples(source):
        source, own_rate = _unpack(source)
        if own_rate is not None:
            own_rate = as_rate(own_rate, name)
            decoding.check_rate(own_rate, rate, name)
            rate = own_rate
    if is_samples(source):
        if rate is None:
            raise SerError(f"{name} has no sample rate. Give it: predict(samples, 16000).")
        array = as_array(source, name)
        yield lambda channel, _: decoding.array_blocks(array, rate, name, channel)
        return
    encoded = io.BytesIO(bytes(source)) if isinstance(source, BYTES) else source
    with containers.bytes_of(encoded, name) as data:
        yield lambda channel, notes: decoding.stream(
            data, notes, name=name, rate=rate, channel=channel
        )


def name_of(source: Any) -> str:
    """What messages call a recording."""
    if isinstance(source, str | os.PathLike):
        return str(Path(os.fsdecode(source)))
    if is_samples(source):
        return "The array"
    named = source.get("path") if isinstance(source, Mapping) else getattr(source, "name", None)
    return str(named) if named and isinstance(named, str | os.PathLike) else "The recording"


def is_recording(source: Any) -> bool:
    """False for a collection of recordings. Anything else is true, and `opened` checks it."""
    if _is_encoded(source) or is_samples(source) or isinstance(source, Mapping):
        return True
    # librosa and soundfile return (samples, rate), and Gradio (rate, samples).
    if isinstance(source, tuple) and len(source) == 2:
        return any(isinstance(item, Number) for item in source)
    return not isinstance(source, Iterable)


def _is_encoded(source: Any) -> bool:
    is_file = callable(getattr(source, "read", None))
    return is_file or isinstance(source, str | os.PathLike | BYTES)


def is_samples(source: Any) -> bool:
    if isinstance(source, list | tuple) and source:
        if all(isinstance(row, list | tuple) for row in source):
            return len({len(row) for row in source}) == 1 and is_samples(source[0])
        return isinstance(source[0], Number) and isinstance(source[-1], Number)
    # An array of text or objects, such as a table's column of paths, holds no samples.
    kind = getattr(getattr(source, "dtype", None), "kind", "f")
    return (hasattr(source, "__array__") or hasattr(source, "typecode")) and kind not in "OSTU"


def _unpack(source: Any) -> tuple[Any, Any]:
    """The audio in one of Hugging Face's forms, and the rate that comes with it."""
    if (samples := _field(source, "array")) is not None and is_samples(samples):
        return samples, _field(source, "sampling_rate")
    for key in ("bytes", "path") if samples is None else ():
        if _is_encoded(encoded := _field(source, key)):
            return encoded, None
    given = f"a value of type {type(source).__name__}"
    if isinstance(source, Mapping):
        given = f"a mapping with the keys {list(source)}"
    raise SerError(f"There is no recording in {given}. {FORMS}")


def _field(source: Any, key: str) -> Any:
    # The AudioDecoder of `datasets` is no mapping: it raises TypeError for a key that it lacks.
    try:
        return source[key]
    except (LookupError, TypeError):
        return None


def as_rate(given: Any, name: str) -> float:
    rate = given.item() if getattr(given, "ndim", None) == 0 else given
    if isinstance(rate, bool) or not isinstance(rate, Real):
        raise SerError(f"{name} has the sample rate {given!r}. Give a number, such as 16000.")
    return float(rate)


def as_array(samples: Any, name: str) -> np.ndarray:
    try:
        if hasattr(samples, "detach"):
            tensor = samples.detach().cpu()
            # NumPy has no bfloat16.
            samples = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
        return np.asarray(samples)
    except (TypeError, ValueError, RuntimeError) as error:
        raise SerError(f"{name} cannot be read as samples ({error}). {FORMS}") from error
