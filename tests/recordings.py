"""Whole recordings and clips, by the calls that ser itself makes."""

import numpy as np

from ser.audio import decoding, preprocessing, speech


def read(path):
    return np.concatenate(list(decoding.stream(path)))


def from_array(samples, rate):
    return np.concatenate(list(decoding.array_blocks(np.asarray(samples), rate, "The array")))


def preprocess(signal, settings):
    return preprocessing.preprocess(signal, settings, speech.detect(signal).kept)
