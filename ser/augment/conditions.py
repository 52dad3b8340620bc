"""Other recording conditions to test under. Training has copies like some, and none like others."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import av
import numpy as np
from numpy.random import Generator
from scipy import signal

from ser.audio import RATE, decoding
from ser.augment import scenes
from ser.augment.degradation import band_pass, generator, mix, mu_law


def _quiet(samples: np.ndarray, random: Generator) -> np.ndarray:
    before, after = random.normal(0, 3e-5, (2, RATE))  # About one step of 16 bits.
    return np.round(np.concatenate([before, samples / 10, after]) * 32768) / 32768


def _telephone(samples: np.ndarray, random: Generator) -> np.ndarray:
    narrow = signal.resample_poly(band_pass(samples, 300, 3400), 1, 2)
    return signal.resample_poly(mu_law(narrow, 8), 2, 1)


def _white_noise(samples: np.ndarray, random: Generator) -> np.ndarray:
    return mix(samples, random.standard_normal(len(samples)), 15)


def _room(samples: np.ndarray, random: Generator) -> np.ndarray:
    """An office heard from 1 m, by the image method, where training uses a tail of noise."""
    size, reflection, seconds = np.array([5.0, 4.0, 2.7]), 0.85, 0.6
    speaker = random.uniform([1.5, 1.5, 1.2], [3.5, 2.5, 1.7])
    angle = random.uniform(0, 2 * np.pi)
    microphone = speaker + np.array([np.cos(angle), np.sin(angle), 0])
    cells = np.arange(-30, 31)
    offsets = [
        cells * side + np.where(cells % 2, side - source, source) - listener
        for side, source, listener in zip(size, speaker, microphone, strict=True)
    ]
    distance = np.sqrt(sum(axis**2 for axis in np.ix_(*offsets))).ravel()
    bounces = sum(np.ix_(*[np.abs(cells)] * 3)).ravel()  # type: ignore[union-attr]
    delay = np.round((distance - distance.min()) / 343 * RATE).astype(int)
    response = np.bincount(delay, reflection**bounces / distance)[: int(seconds * RATE)]
    return signal.fftconvolve(samples, band_pass(response, 80, 7900))


def _mp3(samples: np.ndarray, random: Generator) -> np.ndarray:
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", RATE, layout="mono", bit_rate=16_000)
        scaled = (samples / max(1, np.abs(samples).max())).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(scaled[None], "fltp", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    decoded = list(decoding.stream(io.BytesIO(file.getvalue()), name="The MP3 copy"))
    return np.concatenate(decoded)[-len(samples) :]  # PyAV 19 leaves the codec's delay in.


def _clipping(samples: np.ndarray, random: Generator) -> np.ndarray:
    limit = np.abs(samples).max() / 4
    return samples.clip(-limit, limit)


def _hum(samples: np.ndarray, random: Generator) -> np.ndarray:
    turns = 2 * np.pi * 50 * np.arange(len(samples)) / RATE
    hum = np.sum([np.sin(n * turns + random.uniform(0, 7)) / n for n in range(1, 16)], axis=0)
    return mix(samples, hum, 15)


@dataclass(frozen=True)
class Condition:
    change: Callable[[np.ndarray, Generator], np.ndarray]
    in_training: bool

    def __call__(self, clip: np.ndarray) -> np.ndarray:
        return self.change(clip.astype(np.float64), generator(clip)).astype(np.float32)


CONDITIONS = {
    "20 dB quieter, 1 s of silence at each end": Condition(_quiet, False),
    "Telephone: 300-3,400 Hz, 8-bit mu-law": Condition(_telephone, True),
    "White noise at 15 dB": Condition(_white_noise, True),
    "An office, from 1 m": Condition(_room, True),
    "MP3 at 16 kbit/s": Condition(_mp3, False),
    "Clipped 12 dB under the peak": Condition(_clipping, False),
    "Mains hum at 15 dB": Condition(_hum, False),
    "A beep and 3 s of room tone before": Condition(scenes.beep_before, False),
    "A door closing 5 s after": Condition(scenes.door_after, False),
    "Said twice, 6 s apart": Condition(scenes.said_twice, False),
    "A pause of 8 s inside": Condition(scenes.long_pause, False),
    "Ringing before, music after": Condition(scenes.ringing_and_music, False),
}
