"""A generated corpus of voice-like sounds, for the demo, tests and benchmarks."""

import wave
import zlib
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ser.audio.decoding import RATE
from ser.corpora.base import Corpus, by_file_name


class Style(NamedTuple):
    pitch: float  # as a multiple of the speaker's own
    glide: float  # octaves from start to end
    melody: float  # octaves up and down
    tempo: float  # syllables a second
    rolloff: float  # vocal effort: a lower value leaves stronger high harmonics
    breath: float
    level: float


STYLES = {
    "anger": Style(1.4, -0.2, 0.06, 6.5, 0.5, 0.05, 0.7),
    "happiness": Style(1.8, 0.35, 0.2, 5.0, 1.1, 0.02, 0.5),
    "neutral": Style(1.0, -0.05, 0.03, 3.8, 1.5, 0.01, 0.3),
    "sadness": Style(0.8, -0.3, 0.08, 2.3, 2.3, 0.04, 0.12),
}
VOWEL_FORMANTS = np.array(
    [[730, 1090, 2440], [530, 1840, 2480], [390, 1990, 2550], [570, 840, 2410]]
)
FORMANT_WIDTH = 110
HARMONICS = 30


def speak(label: str, speaker: int | str, take: int, seconds: float | None = None) -> np.ndarray:
    """One utterance at 16 kHz, of 1 to 2 s unless told. The same arguments give the same sound."""
    style, voice, chance = STYLES[label], _random(speaker), _random(label, speaker, take)
    own_pitch, tract = voice.uniform(115, 165), voice.uniform(0.92, 1.1)
    drawn_seconds = chance.uniform(1, 2)
    time = np.arange(round(RATE * (seconds or drawn_seconds))) / RATE
    syllables = time * style.tempo * chance.uniform(0.9, 1.1)
    octaves = style.glide * np.linspace(-0.5, 0.5, len(time)) + chance.normal(0, 0.05)
    octaves += style.melody * np.sin(np.pi * syllables + chance.uniform(0, 2 * np.pi))
    formants = tract * chance.choice(VOWEL_FORMANTS, int(syllables[-1]) + 1)
    sound = _voiced(own_pitch * style.pitch * 2**octaves, formants, syllables, style.rolloff)
    sound += chance.normal(0, style.breath, len(time))
    sound *= np.abs(np.sin(np.pi * syllables))
    sound *= style.level * chance.uniform(0.7, 1.2) / np.abs(sound).max()
    return (sound + chance.normal(0, 3e-4, len(time))).astype(np.float32)


def generate(folder: Path, speakers: int = 6, takes: int = 6) -> None:
    """Write `<label>/<speaker>_<label>_<take>.wav` for speakers s01, s02, ..."""
    for label, number, take in product(STYLES, range(1, speakers + 1), range(1, takes + 1)):
        speaker = f"s{number:02}"
        write_wav(folder / label / f"{speaker}_{label}_{take:02}.wav", speak(label, speaker, take))


def write_wav(path: Path, signal: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.clip(np.round(signal * 32768), -32768, 32767).astype("<i2").tobytes())


def _random(*keys: object) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(str(key).encode()) for key in keys])


def _voiced(
    pitch: np.ndarray, formants: np.ndarray, syllables: np.ndarray, rolloff: float
) -> np.ndarray:
    """Harmonics of the pitch, shaped by each syllable's vowel, at unit power."""
    phase = (2 * np.pi * (np.cumsum(pitch) / RATE % 1)).astype(np.float32)
    pitch = pitch.astype(np.float32)
    resonances = formants.T.astype(np.float32)[:, syllables.astype(int)].copy()
    sound = np.zeros(len(pitch), np.float32)
    for harmonic in range(1, HARMONICS + 1):
        frequency = harmonic * pitch
        gain = 0.2 + (1 / (1 + ((frequency - resonances) / FORMANT_WIDTH) ** 2)).sum(axis=0)
        sound += (frequency < RATE / 2) * gain * np.sin(harmonic * phase) / harmonic**rolloff
    return sound / sound.std()


CORPUS = Corpus(
    title="synthetic voices",
    scan=by_file_name(r"(?P<speaker>s\d+)_(?P<label>[a-z]+)_\d+", {}),
    layout="files named like s01_anger_01.wav",
    acted=False,
    generate=generate,
)
