"""Pictures and sounds as data URLs, so that the page needs no other file."""

import base64
from collections.abc import Sequence

import av
import numpy as np

BIT_RATE = 32_000
SHADES = 64
BLUE_TO_RED = ("2166ac", "92c5de", "f7f7f7", "f4a582", "b2182b")
WHITE_TO_BLACK = ("ffffff", "b4bdc9", "56627a", "10141f")


def picture(values: np.ndarray, low: float, high: float, colours: Sequence[str]) -> str:
    """A PNG with a pixel for each value, and the first row at the bottom."""
    stops = np.array([list(bytes.fromhex("ff" + colour)) for colour in colours])
    places = np.linspace(0, SHADES - 1, len(stops))
    palette = np.column_stack([np.interp(np.arange(256), places, part) for part in stops.T])
    shades = np.interp(values[::-1], [low, high], [0, SHADES - 1]).round()
    pixels = (np.ascontiguousarray(shades, np.uint8), palette.astype(np.uint8))
    frame = av.VideoFrame.from_ndarray(pixels, format="pal8")
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "pal8"
    return _data_url("image/png", encoder.encode(frame) + encoder.encode(None))


def sound(signal: np.ndarray, rate: int) -> str:
    """An MP3, which every browser plays, at a level that can be heard."""
    level = 0.8 / max(float(np.abs(signal).max()), 1e-3)
    samples = (signal[None] * level).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
    frame.sample_rate = rate
    encoder = av.CodecContext.create("mp3", "w")
    encoder.sample_rate, encoder.layout, encoder.format = rate, "mono", "fltp"
    encoder.bit_rate = BIT_RATE
    return _data_url("audio/mpeg", encoder.encode(frame) + encoder.encode(None))


def _data_url(kind: str, packets: list[av.Packet]) -> str:
    return f"data:{kind};base64,{base64.b64encode(b''.join(map(bytes, packets))).decode()}"
