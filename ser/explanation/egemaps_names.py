"""Readable names for the 88 values of eGeMAPS, each a statistic of a descriptor."""

import re

DESCRIPTORS = {
    "F0semitoneFrom27.5Hz": "Pitch",
    "loudness": "Loudness",
    "jitterLocal": "Jitter",
    "shimmerLocaldB": "Shimmer",
    "HNRdBACF": "Harmonics-to-noise ratio",
    "logRelF0-H1-H2": "First harmonic over the second (H1-H2)",
    "logRelF0-H1-A3": "First harmonic over formant 3 (H1-A3)",
    **{f"F{n}frequency": f"Frequency of formant {n}" for n in (1, 2, 3)},
    **{f"F{n}bandwidth": f"Bandwidth of formant {n}" for n in (1, 2, 3)},
    **{f"F{n}amplitudeLogRelF0": f"Relative level of formant {n}" for n in (1, 2, 3)},
    **{f"mfcc{n}": f"MFCC {n}" for n in (1, 2, 3, 4)},
    "spectralFlux": "Spectral flux",
    "alphaRatio": "Energy above 1 kHz over that below (alpha ratio)",
    "hammarbergIndex": "Peak below 2 kHz over that above (Hammarberg index)",
    "slope0-500": "Spectral slope, 0 to 500 Hz",
    "slope500-1500": "Spectral slope, 500 to 1,500 Hz",
}
FRAMES = {"": "", "V": ", voiced", "UV": ", unvoiced"}
STATISTICS = {
    "amean": "mean",
    "stddevNorm": "coefficient of variation",
    "percentile20.0": "low end (20th percentile)",
    "percentile50.0": "median",
    "percentile80.0": "high end (80th percentile)",
    "pctlrange0-2": "range",
    "meanRisingSlope": "steepness of rises",
    "stddevRisingSlope": "variation in rises",
    "meanFallingSlope": "steepness of falls",
    "stddevFallingSlope": "variation in falls",
}
WHOLE_CLIP = {
    "loudnessPeaksPerSec": "Loudness peaks a second (tempo)",
    "VoicedSegmentsPerSec": "Voiced stretches a second",
    "MeanVoicedSegmentLengthSec": "Length of voiced stretches: mean",
    "StddevVoicedSegmentLengthSec": "Length of voiced stretches: variation",
    "MeanUnvoicedSegmentLength": "Length of pauses and unvoiced stretches: mean",
    "StddevUnvoicedSegmentLength": "Length of pauses and unvoiced stretches: variation",
    "equivalentSoundLevel_dBp": "Sound level",
}
COLUMN = re.compile(r"(.+?)(U?V|)(\d+-\d+|)_sma3(?:nz)?_(.+)")
SIGNED_VARIATION = re.compile(
    "(mfcc|HNR|logRelF0|F.amplitude|alphaRatio|hammarbergIndex|slope).*_stddevNorm"
)
"""A deviation over a mean that may be negative or near zero. Its direction says nothing."""


def readable_name(column: str) -> str:
    if not (parts := COLUMN.fullmatch(column)):
        return WHOLE_CLIP[column]
    descriptor, frames, band, statistic = parts.groups()
    return f"{DESCRIPTORS[descriptor + band]}{FRAMES[frames]}: {STATISTICS[statistic]}"
