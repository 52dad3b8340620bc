"""From a recording's channels, and any segments of the user's own, to the utterances to label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from ser.audio import RATE, decoding, separation
from ser.audio.separation import Apart, Mode
from ser.audio.sources import Reader
from ser.errors import SerError, suggestion
from ser.metadata.segments.rows import Assigned, Assignment
from ser.prediction import own_segments
from ser.prediction.recording import Recording, Turn
from ser.prediction.segmenting import Segmenter, Utterance, utterances

MIXED = "channels that hold no separate voices are mixed"


class _NotMonoError(Exception):
    def __init__(self, count: int) -> None:
        self.count = count


@dataclass(frozen=True)
class Cutting:
    channels: Mode = "auto"
    segments: Assignment | None = None
    timeline: bool = False

    def __post_init__(self) -> None:
        if self.channels not in get_args(Mode):
            advice = suggestion(str(self.channels), get_args(Mode))
            raise SerError(f"channels cannot be {self.channels!r}. {advice}")

    def utterances(self, read: Reader, recording: Recording, name: str) -> Iterator[Utterance]:
        """`recording` gains its length, its turns and notes on what was decided."""
        own = Assigned() if self.segments is None else self.segments[name]
        if own.error:
            raise SerError(own.error)
        recording.notes += own.notes
        is_mixed = self.channels == "mix"
        recording.turns = [
            Turn(start, end, None if is_mixed else channel, speaker)
            for start, end, speaker, channel in own.segments
        ]
        try:
            # Mono is read once. Other audio gives way at its first sound, before any utterance.
            blocks = read(None if is_mixed else decoding.ALL, recording.notes)
            yield from self._one_sound(_mono(blocks), recording, name)
        except _NotMonoError as found:
            yield from self._several_channels(read, found.count, recording, name)

    def _several_channels(
        self, read: Reader, count: int, recording: Recording, name: str
    ) -> Iterator[Utterance]:
        named = sorted({turn.channel for turn in recording.turns if turn.channel})
        for channel in named:
            decoding.check_channel(channel, count, name)
        wanted = range(1, count + 1) if self.channels == "split" else named
        apart = separation.apart(read, count, wanted)
        if apart is None:
            recording.notes.append(MIXED)
            return self._one_sound(read(None, recording.notes), recording, name)
        recording.notes.append(_note(apart, is_chosen=not wanted))
        blocks = _counted(apart.blocks(recording.notes), recording)
        if not recording.turns:
            recording.channels = apart.channels
            return _placed(_channel_turns(blocks, apart.channels, recording, name))
        own_segments.choose_channels(recording.turns, apart)
        return _placed(own_segments.cut(blocks, apart.channels, recording, name))

    def _one_sound(
        self, blocks: Iterator[np.ndarray], recording: Recording, name: str
    ) -> Iterator[Utterance]:
        blocks = _counted(blocks, recording)
        if not recording.turns:
            return utterances(blocks, name, self.timeline)
        return _placed(own_segments.cut((block[None] for block in blocks), [1], recording, name))


def _mono(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for block in blocks:
        if block.ndim > 1:
            raise _NotMonoError(block.shape[1])
        yield block


def _counted(blocks: Iterable[np.ndarray], recording: Recording) -> Iterator[np.ndarray]:
    recording.samples = 0
    for block in blocks:
        recording.samples += block.shape[-1]
        yield block


def _placed(cut: Iterable[tuple[Turn, Utterance]]) -> Iterator[Utterance]:
    for place, (turn, utterance) in enumerate(cut):
        turn.places.append(place)
        yield utterance


def _channel_turns(
    blocks: Iterable[np.ndarray], channels: Sequence[int], recording: Recording, name: str
) -> Iterator[tuple[Turn, Utterance]]:
    """A timeline for each channel."""
    segmenters = {channel: Segmenter() for channel in channels}

    def turns(channel: int, ended: list[Utterance]) -> Iterator[tuple[Turn, Utterance]]:
        for utterance in ended:
            recording.turns.append(Turn(utterance.span.start, utterance.span.end, channel))
            yield recording.turns[-1], utterance

    for block in blocks:
        for channel, samples in zip(channels, block, strict=True):
            yield from turns(channel, segmenters[channel].push(samples))
    if recording.samples < decoding.MIN_SECONDS * RATE:
        decoding.check_clip(np.zeros(recording.samples), name)
    for channel, segmenter in segmenters.items():
        yield from turns(channel, segmenter.finish())
    recording.turns.sort(key=lambda turn: (turn.start, turn.channel))


def _note(apart: Apart, is_chosen: bool) -> str:
    *others, last = map(str, apart.channels)
    if not others:
        return f"only channel {last} of {apart.count} is labelled"
    verdict = "hold different speakers, and " if is_chosen else ""
    note = f"channels {', '.join(others)} and {last} {verdict}are labelled apart"
    if is_chosen and len(apart.channels) < apart.count:
        note += ", while the others hold no further voice"
    if any(leak.share for leak in apart.leaks):
        note += ", with their crosstalk removed"
    return note
