"""The one decoder: any recording or array becomes 16 kHz mono float32."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile, groupby
from pathlib import Path
from typing import Final, Literal

import av
import numpy as np
import soxr

from ser.audio import RATE, containers, losses
from ser.audio.clock import Stretch
from ser.audio.losses import Loss
from ser.compute.sharing import give_way
from ser.core.cache import array_digest
from ser.errors import SerError

MIN_SECONDS = 0.1
MAX_CLIP_SECONDS = 300
MIN_RATE, MAX_RATE = 4_000, 768_000
MAX_CHANNELS = 64
MAX_SAMPLE = 2.0**32
# Files and arrays are mixed and resampled in the same blocks, so they give the same samples.
BLOCK = 2**17
LIVE_BLOCK_SECONDS = 0.02
OPPOSED_CORRELATION = -0.5

ALL: Final = "all"

Span = tuple[float, float]
Channel = int | Literal["all"] | None
"""One channel, counted from 1; the mix, for None; or `ALL`, as (samples, channels).

With `ALL`, a block has one axis if all channels share it: in mono, in a gap, and in a part of the
file that has other channels than its start.
"""


def stream(
    source: containers.Encoded,
    notes: list[str] | None = None,
    *,
    name: str = "",
    rate: float | None = None,
    channel: Channel = None,
) -> Iterator[np.ndarray]:
    """A recording's samples, a few seconds at a time. At their end, `notes` gains any loss.

    A file object needs a `name` for messages. A `rate` is checked against the file's own.
    """
    name = name or str(source)
    lost: list[Loss] = []
    for block in _samples(containers.stretches(source, name, lost), name, rate, channel):
        give_way()
        yield block
    if notes is not None:
        notes += losses.sentences(name, lost)


def live(stretches: Iterable[Stretch], name: str, channel: Channel) -> Iterator[np.ndarray]:
    """The samples of sound that is still arriving, with next to no wait."""
    return _samples(stretches, name, None, channel, is_live=True)


def whole_clip(path: str | Path, lost: list[Loss], channel: int | None = None) -> np.ndarray:
    """A file as one training clip, which starts where its sound does.

    Stops just past the limit, so that an overlong clip is refused unread.
    """
    stretches = containers.stretches(path, str(path), lost)
    sound = dropwhile(lambda stretch: not (stretch.frame or stretch.loss), stretches)
    return next(_slices(_samples(sound, str(path), None, channel), [(0, MAX_CLIP_SECONDS + 1)]))


def segments(
    path: str | Path, spans: Iterable[Span], lost: list[Loss], channel: int | None = None
) -> Iterator[np.ndarray]:
    """Cut spans, sorted by start, in one pass. Each is a slice of `stream(path)`, possibly empty.

    `lost` gains the losses in each span before the span is yielded.
    """
    stretches = containers.stretches(path, str(path), lost)
    return _slices(_samples(stretches, str(path), None, channel), spans)


def array_blocks(
    array: np.ndarray, rate: float, name: str, channel: Channel = None
) -> Iterator[np.ndarray]:
    """Convert integer or float samples. Of two axes, the shorter is the channels."""
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise SerError(
            f"{name} has type {array.dtype} and shape {array.shape}. "
            "Give numbers, as (samples,), (samples, channels) or (channels, samples)."
        )
    if not array.size:
        raise SerError(f"{name} is empty: it holds no samples.")
    array = array.reshape(len(array), -1)
    array = array.T if array.shape[1] > array.shape[0] else array
    if array.shape[1] > MAX_CHANNELS:
        raise SerError(f"{name} has shape {array.shape}: more than {MAX_CHANNELS} channels.")
    if array.dtype.kind != "f" and array.dtype.itemsize == 8:
        # No array has 64-bit audio: these are 16- or 32-bit samples from a Python list.
        narrow = array.min() >= -(2**15) and array.max() < 2**15
        array = array / (2**15 if narrow else 2**31)
    blocks = (as_floats(array[at : at + BLOCK]) for at in range(0, len(array), BLOCK))
    return filter(len, _convert(blocks, rate, name, array.shape[1], channel))


def digest(signal: np.ndarray) -> str:
    # Adding zero turns -0.0 into 0.0.
    return array_digest(signal.astype("<f4") + 0)


def check_clip(signal: np.ndarray, name: str) -> None:
    """Refuse a signal that cannot be trained on."""
    seconds = len(signal) / RATE
    if seconds < MIN_SECONDS:
        raise SerError(f"{name} is too short: {seconds:.3f} s, and the least is {MIN_SECONDS} s.")
    if seconds > MAX_CLIP_SECONDS:
        raise SerError(
            f"{name} is too long: a clip may last {MAX_CLIP_SECONDS} s. "
            "Mark its utterances with start and end columns in a label table."
        )
    if signal.min() == signal.max():
        raise SerError(f"{name} is digital silence.")


def check_rate(own: float, given: float | None, name: str) -> None:
    if given not in (None, own):
        raise SerError(
            f"{name} has its own sample rate, {own:g} Hz, but sample_rate is {given:g}. "
            "Leave sample_rate out."
        )


def check_rate_range(rate: float, name: str) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SerError(f"{name} has a sample rate of {rate:.12g} Hz, not {MIN_RATE}-{MAX_RATE} Hz.")


def check_channel(channel: int, count: int, name: str) -> None:
    if not 1 <= channel <= count:
        raise SerError(
            f"{name} has no channel {channel}: it has {count}, and they are counted from 1."
        )


def _slices(blocks: Iterator[np.ndarray], spans: Iterable[Span]) -> Iterator[np.ndarray]:
    held: list[np.ndarray] = [np.empty(0, np.float32)]
    reached = 0
    for start, end in spans:
        first, last = round(start * RATE), round(end * RATE)
        while reached < last and (block := next(blocks, None)) is not None:
            held = [block] if reached <= first else [*held, block]
            reached += len(block)
        joined = held[0] if len(held) == 1 else np.concatenate(held)
        held = [joined[max(0, first - (reached - len(joined))) :]]
        yield held[0][: max(0, last - first)].copy()


def _samples(
    stretches: Iterable[Stretch],
    name: str,
    given_rate: float | None,
    channel: Channel,
    is_live: bool = False,
) -> Iterator[np.ndarray]:
    """Convert each run of frames that share a rate, channels and sample format."""
    first_count = 0
    for form, run in groupby(stretches, _form):
        if form is None:
            count = round(sum(stretch.seconds for stretch in run) * RATE)
            yield from (np.zeros(min(BLOCK, count - at), "f4") for at in range(0, count, BLOCK))
            continue
        rate, layout, _ = form
        if not first_count:
            check_rate(rate, given_rate, name)
        if layout.nb_channels > MAX_CHANNELS:
            raise SerError(f"{name} has more than {MAX_CHANNELS} channels. Export fewer.")
        first_count = first_count or layout.nb_channels
        wanted = None if channel == ALL and layout.nb_channels != first_count else channel
        size = max(1, round(LIVE_BLOCK_SECONDS * rate)) if is_live else BLOCK
        frames = _blocks((stretch.frame for stretch in run if stretch.frame), name, size)
        channels = (as_floats(frame.to_ndarray().reshape(frame.samples, -1)) for frame in frames)
        yield from filter(len, _convert(channels, rate, name, layout.nb_channels, wanted))
    if not first_count:
        raise SerError(f"{name} is empty or cut off: it holds no samples.")


def _form(stretch: Stretch) -> tuple[int, av.AudioLayout, str] | None:
    frame = stretch.frame
    return None if frame is None else (frame.sample_rate, frame.layout, frame.format.name)


def _blocks(frames: Iterable[av.AudioFrame], name: str, size: int) -> Iterator[av.AudioFrame]:
    queue, interleave = av.AudioFifo(), None
    try:
        for frame in frames:
            # WAV and FLAC pass straight through: building a filter costs more than decoding a clip.
            interleave = interleave or av.AudioResampler(frame.format.packed)
            for interleaved in interleave.resample(frame):
                interleaved.pts = None
                queue.write(interleaved)
            yield from queue.read_many(size)
        yield from queue.read_many(size, partial=True)
    except (ValueError, av.FFmpegError) as error:
        raise SerError(f"{name} is damaged ({error}). Export it again.") from error


def as_floats(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):  # `checked` names the file.
            return samples.astype(np.float32)
    scale = 2.0 ** (8 * samples.dtype.itemsize - 1)
    return (samples.astype(np.float32) - (scale if samples.dtype.kind == "u" else 0)) / scale


def _convert(
    blocks: Iterable[np.ndarray], rate: float, name: str, count: int, channel: Channel
) -> Iterator[np.ndarray]:
    check_rate_range(rate, name)
    if channel is not None and channel != ALL:
        check_channel(channel, count, name)
        blocks = (block[:, channel - 1 : channel] for block in blocks)
    is_apart = channel == ALL and count > 1
    finite = (checked(block, name) for block in blocks)
    samples = finite if is_apart else _mix(finite)
    if rate == RATE:
        yield from samples
        return
    resampler = soxr.ResampleStream(rate, RATE, num_channels=count if is_apart else 1)
    yield from map(resampler.resample_chunk, samples)
    yield resampler.resample_chunk(np.empty((0, count) if is_apart else 0, np.float32), last=True)


def checked(block: np.ndarray, name: str) -> np.ndarray:
    if not np.abs(block).max() <= MAX_SAMPLE:
        raise SerError(f"{name} holds NaN, infinite or absurdly large samples. Export it again.")
    return block


def _mix(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Average the channels that carry sound, turning any that would cancel the loudest."""
    products = np.zeros((1, 1))
    for block in blocks:
        if block.shape[1] == 1:
            yield block[:, 0].copy()
            continue
        channels = np.ascontiguousarray(block.T, np.float64)
        # Sums over all audio so far, so that the mix does not flutter from block to block.
        products = products + channels @ channels.T
        energy = products.diagonal()
        # Rounding must not choose between mirrored channels, so the first loud one leads.
        lead = np.argmax(energy >= energy.max() / 2)
        opposed = products[lead] < OPPOSED_CORRELATION * np.sqrt(energy * energy[lead])
        channels[opposed] *= -1
        yield (channels.sum(axis=0) / (np.count_nonzero(energy) or 1)).astype(np.float32)
