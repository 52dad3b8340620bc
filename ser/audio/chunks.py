"""Live audio as a program hands it over: one channel's samples, cut anywhere."""

from collections.abc import Iterable, Iterator
from numbers import Number
from typing import Any

import numpy as np
import soxr

from ser.audio import RATE, decoding, formats, sources
from ser.errors import SerError

NAME = "The live audio"
FORMS = "Give arrays or tensors of one channel, or bytes of 16-bit little-endian samples."
HEADER_BYTES = 8


class ChunkDecoder:
    """Gives the 16 kHz samples that a file of all the chunks would, block by block."""

    def __init__(self, sample_rate: Any) -> None:
        if sample_rate is None:
            raise SerError(f"{NAME} has no sample rate. Give it: sample_rate=16000.")
        self._rate = sources.as_rate(sample_rate, NAME)
        decoding.check_rate_range(self._rate, NAME)
        self._resampler = None if self._rate == RATE else soxr.ResampleStream(self._rate, RATE, 1)
        self._head = self._odd_byte = b""

    def blocks(self, chunk: Any) -> Iterator[np.ndarray]:
        """A bad chunk is refused whole, so the audio may go on without it."""
        is_bytes = isinstance(chunk, sources.BYTES) and memoryview(chunk).itemsize == 1
        samples = self._pcm(bytes(chunk)) if is_bytes else _mono(chunk)
        for at in range(0, len(samples), decoding.BLOCK):
            block = samples[at : at + decoding.BLOCK]
            if block.dtype.kind != "f" and block.dtype.itemsize == 8:
                block = block / 2**15  # No array has 64-bit audio: these came from a Python list.
            block = decoding.as_floats(block)
            yield self._resampler.resample_chunk(block) if self._resampler else block

    @property
    def held(self) -> float:
        """How many samples the resampler has yet to give."""
        return self._resampler.delay() if self._resampler else 0

    def rest(self) -> np.ndarray:
        """What the resampler still holds at the end."""
        nothing = np.zeros(0, np.float32)
        return self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing

    def _pcm(self, data: bytes) -> np.ndarray:
        self._head += data[: HEADER_BYTES - len(self._head)]
        if formats.HEADER.match(self._head):
            raise SerError(f"{NAME} starts as an audio file does, not as bare samples. {FORMS}")
        data = self._odd_byte + data
        self._odd_byte = data[len(data) // 2 * 2 :]
        return np.frombuffer(data, "<i2", len(data) // 2)


def series(given: Any) -> Iterable[Any]:
    """The chunks in what a caller gives, which may be one chunk."""
    if isinstance(given, sources.BYTES) or getattr(given, "ndim", None) == 1:
        return [given]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise SerError(f"{NAME} is a {type(given).__name__}, not a series of chunks. {FORMS}")
    # The rows of a recording's array are its channels, or a sample of each.
    return [given] if hasattr(given, "ndim") and min(given.shape) <= 2 else given


def _mono(chunk: Any) -> np.ndarray:
    if not (isinstance(chunk, Number | list | tuple | memoryview) or sources.is_samples(chunk)):
        raise SerError(f"{NAME} has a chunk of type {type(chunk).__name__}. {FORMS}")
    array = sources.as_array(chunk, NAME)
    if array.dtype.kind not in "iuf":
        raise SerError(f"{NAME} has a chunk of type {array.dtype}. {FORMS}")
    if array.size and array.size != max(array.shape, default=1):
        raise SerError(
            f"{NAME} has a chunk of shape {array.shape}: several channels. Listen to each "
            "speaker's channel apart, or average the channels if they hold the same sound."
        )
    if array.size and array.dtype.kind == "f":
        decoding.checked(decoding.as_floats(np.array([array.min(), array.max()])), NAME)
    return array.ravel()
