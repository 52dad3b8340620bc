"""A synthetic call: an angry caller on the left, and a sad, far softer one on the right."""

from functools import cache

import numpy as np

from ser.audio import RATE
from ser.corpora.synthetic import speak

SECONDS = 8
LABELS = {1: "anger", 2: "sadness"}
# Each turn's start, end and channel. The second and the fourth start before the other has ended.
TURNS = [(0.5, 2.0, 1), (1.6, 3.6, 2), (4.4, 5.9, 1), (5.5, 7.5, 2)]


@cache
def _sides():
    tracks = np.zeros((2, SECONDS * RATE))
    for take, (start, end, channel) in enumerate(TURNS):
        voice = speak(LABELS[channel], f"side {channel}", take, end - start)
        tracks[channel - 1, round(start * RATE) :][: len(voice)] = voice
    return tracks


def sides():
    return _sides().copy()


def late(samples, seconds):
    return np.roll(samples, round(seconds * RATE), axis=-1)


def call(leak=0.1, delay=0.12):
    hiss = np.random.default_rng(0).normal(0, 2e-4, (2, SECONDS * RATE))
    return sides() + leak * late(sides()[::-1], delay) + hiss
