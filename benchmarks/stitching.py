"""Calls and stereo recordings, stitched from the clips of two speakers."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import av
import numpy as np
import soxr
from numpy.random import Generator
from scipy.signal import fftconvolve

from ser.audio import RATE, speech
from ser.audio.cues import FRAME
from ser.augment import scenes

LINE_RATE = 8000
LEVEL = 0.05
OVERLAPPING = 0.3
LINE_NOISE_DB = -50


@dataclass(frozen=True)
class Clip:
    """`start` and `end` are those of its speech, in seconds."""

    signal: np.ndarray
    speaker: str
    label: str
    start: float
    end: float

    @classmethod
    def of(cls, signal: np.ndarray, speaker: str, label: str) -> "Clip":
        frames = np.flatnonzero(speech.detect(signal).voice)
        start, end = (frames[0], frames[-1] + 1) if len(frames) else (0, len(signal) // FRAME)
        return cls(signal, speaker, label, start * FRAME / RATE, end * FRAME / RATE)


@dataclass(frozen=True)
class Turn:
    clip: Clip
    channel: int
    start: float
    end: float


def conversation(
    sides: Sequence[Sequence[Clip]], random: Generator, lead_in: float = 1
) -> tuple[np.ndarray, list[Turn]]:
    """A row for each side. They take turns, and 30% of these start 0.3 to 1 s too early."""
    order = sorted(
        (at / len(own), side, at) for side, own in enumerate(sides) for at in range(len(own))
    )
    turns, ends, last = [], [0.0] * len(sides), lead_in
    for _, side, at in order:
        clip = sides[side][at]
        gap = -random.uniform(0.3, 1) if random.random() < OVERLAPPING else random.uniform(0.2, 1)
        start = max(last + gap, ends[side] + 0.8, clip.start)
        last = ends[side] = start + clip.end - clip.start
        turns.append(Turn(clip, side + 1, start, last))
    tracks = np.zeros((len(sides), round((max(ends) + 3) * RATE)))
    for turn in turns:
        at = round((turn.start - turn.clip.start) * RATE)
        place = tracks[turn.channel - 1, at : at + len(turn.clip.signal)]
        place += turn.clip.signal[: len(place)]
    for track, own in zip(tracks, sides, strict=True):
        level = np.concatenate([clip.signal for clip in own]).std() if own else 1
        track *= LEVEL / level * gain(random.uniform(-3, 3))
    return tracks, turns


def gain(decibels: float) -> float:
    return 10 ** (decibels / 20)


def with_echo(tracks: np.ndarray, decibels: float, random: Generator) -> np.ndarray:
    """Each side comes into the other's channel, through a line of its own, up to 0.3 s late."""
    echoes = []
    for track in tracks[::-1]:
        line = random.standard_normal(64) * np.exp(-np.arange(64) / 12)
        echo = fftconvolve(track, np.r_[np.zeros(round(random.uniform(0, 0.3) * RATE)), line])
        echoes.append(echo[: len(track)] * gain(decibels) * track.std() / (echo.std() or 1))
    return tracks + echoes


def in_a_room(tracks: np.ndarray, decibels: float, random: Generator) -> np.ndarray:
    """A stereo microphone between the two, with each voice that much louder on its own side."""
    time, heard = np.arange(RATE // 2) / RATE, np.zeros_like(tracks)
    fading = gain(-60) ** (time / random.uniform(0.3, 0.7))
    for side, microphone in np.ndindex(2, 2):
        tail = random.standard_normal(len(time)) * fading
        response = tail / np.linalg.norm(tail) * gain(random.uniform(-10, 0) - decibels / 2)
        is_far = side != microphone
        response[is_far * random.integers(0, 32)] += gain(-decibels * is_far)
        heard[microphone] += fftconvolve(tracks[side], response)[: tracks.shape[1]]
    return heard


def music(seconds: float, random: Generator) -> np.ndarray:
    """Ringing and chords."""
    hush = random.standard_normal(RATE // 4) * 1e-4
    parts = [scenes.ringing_and_music(hush, random) for _ in range(int(seconds / 10) + 1)]
    tune = np.concatenate(parts)[: round(seconds * RATE)]
    return tune * LEVEL / tune.std()


def with_noise(
    tracks: np.ndarray, random: Generator, decibels: float = LINE_NOISE_DB
) -> np.ndarray:
    return tracks + random.standard_normal(tracks.shape) * LEVEL * gain(decibels)


def encoded(
    tracks: np.ndarray,
    rate: int = LINE_RATE,
    codec: str = "pcm_mulaw",
    container: str = "wav",
    bit_rate: int = 0,
) -> bytes:
    """By default as a telephone line's recorder saves it."""
    samples = soxr.resample(tracks.T, RATE, rate)
    samples = (samples / max(1, np.abs(samples).max())).astype(np.float32)
    file, layout = io.BytesIO(), {1: "mono", 2: "stereo", 6: "5.1"}[len(tracks)]
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate, layout=layout)
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
        frame.sample_rate = rate
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
