"""Where a recording holds speech, by Silero's voice-activity detector."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from ser.audio.conditioning import condition
from ser.audio.decoding import RATE
from ser.settings import AudioSettings

WINDOW = 60 * RATE
OPEN_END = RATE
LONGEST_SEGMENT_SECONDS = 10
SHORTEST_PAUSE_MS = 400
CLEAR_SPEECH, FAINT_SPEECH = 0.5, 0.2
FRAME = 512
SYLLABLE_SWING = 4  # 6 dB


def has_speech(signal: np.ndarray) -> bool:
    """Sobs and shouts may score as low as noise does, but their level is not steady."""
    chance = _chances(signal).max() if signal.any() else 0
    return bool(chance >= CLEAR_SPEECH or (chance >= FAINT_SPEECH and _swings(signal)))


def segments(blocks: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each stretch of speech and its first sample's place, holding about a minute in memory."""
    start, held = 0, np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) > WINDOW:
            # Speech near the window's end may go on, so the next window starts with it.
            used = WINDOW - OPEN_END
            for first, last in _spans(held[:WINDOW]):
                if last > WINDOW - OPEN_END:
                    used = min(first, used)
                    break
                yield start + first, held[first:last].copy()
            start, held = start + used, held[used:]
    for first, last in _spans(held):
        yield start + first, held[first:last].copy()


def _swings(signal: np.ndarray) -> bool:
    treble = np.diff(signal.astype(np.float64))  # Rumble swings too.
    power = (treble[: len(treble) // FRAME * FRAME].reshape(-1, FRAME) ** 2).mean(axis=1)
    soft, loud = np.quantile(power, [0.1, 0.9])
    return bool(loud > SYLLABLE_SWING * soft)


def _spans(signal: np.ndarray) -> list[tuple[int, int]]:
    if not signal.any():
        return []
    spans = _silero().get_speech_timestamps_from_probs(
        _chances(signal).tolist(),
        threshold=CLEAR_SPEECH,
        max_speech_duration_s=LONGEST_SEGMENT_SECONDS,
        min_silence_duration_ms=SHORTEST_PAUSE_MS,
        speech_pad_ms=100,
        audio_length_samples=len(signal),
    )
    return [(span["start"], span["end"]) for span in spans]


def _chances(signal: np.ndarray) -> np.ndarray:
    return _detector().audio_forward(condition(signal, AudioSettings(trim=False, normalize=True)))


@cache
def _detector() -> Any:
    return _silero().load_silero_vad(sequence=True)


@cache
def _silero() -> Any:
    import torch

    threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(threads)  # Importing it leaves the whole program with one thread.
    return silero_vad
