"""Cutting the user's own segments out of a recording, each to be labelled as a clip would be."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ser.audio import RATE, decoding
from ser.audio.separation import Apart
from ser.errors import SerError
from ser.prediction.recording import Recording, Turn
from ser.prediction.segmenting import SHORT_RECORDING_SECONDS, Segmenter, Utterance, utterances

FAINT = 0.01
"""With less of a turn's energy, its speaker's usual channel is not the one that holds it."""


class _Clip:
    """One turn's samples as they come. A long one is cut as it goes, so that it is never held."""

    def __init__(self) -> None:
        self._held = np.zeros(0, np.float32)
        self._segmenter: Segmenter | None = None

    def push(self, samples: np.ndarray) -> list[Utterance]:
        if self._segmenter:
            return self._segmenter.push(samples)
        self._held = np.concatenate([self._held, samples])
        if len(self._held) <= SHORT_RECORDING_SECONDS * RATE:
            return []
        self._segmenter = Segmenter()
        return self._segmenter.push(self._held)

    def finish(self) -> list[Utterance]:
        if self._segmenter:
            return self._segmenter.finish()
        is_scrap = len(self._held) < decoding.MIN_SECONDS * RATE
        return [] if is_scrap else list(utterances(iter([self._held]), ""))


def cut(
    blocks: Iterable[np.ndarray], channels: Sequence[int], recording: Recording, name: str
) -> Iterator[tuple[Turn, Utterance]]:
    """Each block has a row for each of `channels`. An utterance's times count from its turn's."""
    clips: dict[int, _Clip] = defaultdict(_Clip)
    for at, piece in _pieces(blocks, recording.turns):
        turn = recording.turns[at]
        if piece is None:
            ended = clips.pop(at, _Clip()).finish()
        elif (channel := turn.channel or channels[0]) in channels:
            ended = clips[at].push(piece[channels.index(channel)])
        else:
            continue
        yield from ((turn, utterance) for utterance in ended)
    for turn in recording.turns:
        decoding.check_channel(turn.channel or 1, max(channels), name)
    _fit_to_length(recording, name)


def choose_channels(turns: Sequence[Turn], apart: Apart) -> None:
    """A diariser that heard the mix names no channel, so each of its speakers gets their own."""
    if all(turn.channel for turn in turns):
        return
    energies, lengths = np.zeros((len(turns), len(apart.channels))), np.ones((len(turns), 1))
    for at, piece in _pieces(apart.blocks(), turns):
        if piece is not None:
            energies[at] += np.square(piece, dtype=float).sum(axis=1)
            lengths[at] += piece.shape[1]
    # One side of a call is often far softer than the other.
    loudest = (energies / lengths).max(axis=0)
    energies /= np.maximum(loudest, FAINT * loudest.max()) + 1e-30
    shares = energies / (energies.sum(axis=1, keepdims=True) + 1e-30)
    # A word that is said into the other's turn is the softer, so all a speaker's turns vote.
    votes: dict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(len(apart.channels)))
    for turn, share in zip(turns, shares, strict=True):
        votes[turn.speaker] += share
    for turn, share in zip(turns, shares, strict=True):
        usual = int(votes[turn.speaker].argmax())
        is_usual = turn.speaker and share[usual] >= FAINT * share.sum()
        turn.channel = turn.channel or apart.channels[usual if is_usual else int(share.argmax())]


def _pieces(
    blocks: Iterable[np.ndarray], turns: Sequence[Turn]
) -> Iterator[tuple[int, np.ndarray | None]]:
    """In one pass, each turn's number with its part of each block, and then with None."""
    waiting, going_on, reached = deque(range(len(turns))), list[int](), 0
    for block in blocks:
        before, reached = reached, reached + block.shape[1]
        while waiting and turns[waiting[0]].start * RATE < reached:
            going_on.append(waiting.popleft())
        begun, going_on = going_on, []
        for at in begun:
            times = np.array([turns[at].start, turns[at].end]) * RATE
            first, last = times.round().clip(before, reached).astype(int) - before
            yield at, block[:, first:last]
            if times[1] > reached:
                going_on.append(at)
            else:
                yield at, None
    yield from ((at, None) for at in going_on)


def _fit_to_length(recording: Recording, name: str) -> None:
    seconds = recording.samples / RATE
    inside = [turn for turn in recording.turns if turn.start < seconds]
    if not inside:
        raise SerError(
            f"{name} ends at {seconds:.1f} s, before its first segment starts, at "
            f"{recording.turns[0].start:g} s. Check that they are its own, and in seconds."
        )
    if beyond := len(recording.turns) - len(inside):
        recording.notes.append(
            f"{name} ends at {seconds:.1f} s, so {beyond:,} later segment(s) are left out"
        )
    for turn in inside:
        turn.start, turn.end = max(0.0, turn.start), max(0.0, min(turn.end, seconds))
    recording.turns = inside
