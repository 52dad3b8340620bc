"""Cutting what the user hands in to the pieces that get a label each."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from ser.audio import decoding, speech
from ser.errors import SerError


@dataclass(frozen=True)
class Piece:
    """A whole clip or, with a `start` in seconds, a segment of a long recording."""

    signal: np.ndarray
    start: float | None = None


def expand(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Files as they are, and the recordings in each folder. An empty folder stays, to be named."""
    files = []
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise SerError("Give paths, or an array with its rate: predict(samples, 16000).")
        files += (Path(path).is_dir() and decoding.find(Path(path))) or [Path(path)]
    return files


def pieces_of_file(path: Path, longest_whole: float) -> Iterator[Piece]:
    if path.is_dir():
        raise SerError(f"{path} holds no audio or video files.")
    yield from pieces(decoding.stream(path), str(path), longest_whole)


def pieces(blocks: Iterator[np.ndarray], name: str, longest_whole: float) -> Iterator[Piece]:
    """Nothing for silence, the clip itself if it is short, or else its segments of speech."""
    head, length = [np.zeros(0, np.float32)], 0
    for block in blocks:
        head.append(block)
        length += len(block)
        if length > round(longest_whole * decoding.RATE):
            for first, signal in speech.segments(chain(head, blocks)):
                yield Piece(signal, first / decoding.RATE)
            return
    signal = np.concatenate(head)
    if length < decoding.MIN_SECONDS * decoding.RATE:
        decoding.check_clip(signal, name)
    if speech.has_speech(signal):
        yield Piece(signal)
