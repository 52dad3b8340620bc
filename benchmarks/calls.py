"""Calls stitched from speakers that the model never heard: labels, channels and the decision.

Run `python -m benchmarks.calls DATA EMOTALE_FOLDER`, where DATA is the `data` folder of a finished
default EMO-DB run. Each EMO-DB speaker is labelled by the fold that held them out, and EmoTale by
the ready model. Features go through the cache, so a second run is quick.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, repeat, tee
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks import stitching
from benchmarks.stitching import Clip, Turn, conversation, encoded, in_a_room, with_echo, with_noise
from benchmarks.unheard import NAMES, named_clips
from ser.audio import RATE, decoding, sources
from ser.audio.preprocessing import preprocess
from ser.audio.settings import AudioSettings
from ser.core import layout
from ser.core.cache import Arrays
from ser.core.tables import stream_sequences
from ser.core.text import markdown_table
from ser.crossval.checkpoints import load_checkpoints
from ser.crossval.folds import CrossValidation
from ser.evaluation.rounding import percent, points
from ser.extraction.extract import UNPREPARED, extract
from ser.features.registry import make_group
from ser.prediction.cutting import Cutting
from ser.prediction.model import Model
from ser.prediction.recording import Recording
from ser.prediction.results import Segment
from ser.prediction.segmenting import Utterance

TURNS_A_SIDE = 10
Sides = tuple[list[Clip], list[Clip]]
Scene = Callable[[np.ndarray, Generator], bytes]


class Unheard(Model):
    """With a run's `data`, it can become the fold that held out a speaker."""

    def __init__(self, folder: Path | str, data: Path | None = None) -> None:
        super().__init__(folder)
        self._extractor.features = self._cached  # type: ignore[method-assign]
        self._states = {}
        if data:
            folds = CrossValidation(data)
            for fold in (fold for fold in folds.folds if len(fold.test)):
                speakers = set(folds.clips["speaker"].iloc[fold.test])
                self._states |= dict.fromkeys(speakers, load_checkpoints(data, ["best"], fold.name))

    def without(self, speaker: str) -> "Unheard":
        self._state = self._states[speaker] if self._states else self._state
        return self

    def _cached(self, utterances: Iterator[Utterance]) -> Iterator[Arrays]:
        groups = {each.group: make_group(each.group, each.options) for each in self.bundle.features}
        audio = AudioSettings(**self.bundle.audio)
        signals = tee((("", preprocess(u.signal, audio, u.kept)) for u in utterances), len(groups))
        for rows in zip(*map(extract, groups.values(), repeat(UNPREPARED), signals), strict=True):
            yield {name: row for name, (_, row) in zip(groups, rows, strict=True)}


def pairs(clips: Sequence[Clip], random: Generator) -> Iterator[Sides]:
    """Each clip is in one call, between two different speakers."""
    left: dict[str, list[Clip]] = defaultdict(list)
    for at in random.permutation(len(clips)):
        left[clips[at].speaker].append(clips[at])
    while all(most := sorted(left.values(), key=len)[-2:]):
        one, other = ([own.pop() for _ in own[:TURNS_A_SIDE]] for own in most)
        yield one, other


def shared_seconds(one: Any, other: Any) -> float:
    is_same = one.channel == other.channel
    return is_same * max(0, min(one.end, other.end) - max(one.start, other.start))


def placed(turns: Sequence[Turn], segments: Sequence[Any]) -> tuple[list[bool], list[bool]]:
    """Which turns were found on their channel, and which segments lie in a turn of theirs.

    Either needs half of its time to be shared.
    """
    shared = np.array([[shared_seconds(t, s) for s in segments] for t in turns])
    found = [own > (t.end - t.start) / 2 for own, t in zip(shared.sum(axis=1), turns, strict=True)]
    right = [
        own > (s.end - s.start) / 2 for own, s in zip(shared.sum(axis=0), segments, strict=True)
    ]
    return found, right


def label_of(turn: Turn, segments: Sequence[Segment]) -> str | None:
    """A turn with a pause has several segments, whose probabilities are weighted by duration."""
    sums: dict[str, float] = defaultdict(float)
    for segment in segments:
        for name, chance in segment.probabilities.items() if shared_seconds(turn, segment) else ():
            sums[name] += chance * shared_seconds(turn, segment)
    return max(sums, key=sums.__getitem__, default=None)


def labels_row(
    title: str, model: Unheard, clips: Sequence[Clip], most: int | None
) -> dict[str, str]:
    random, classes = np.random.default_rng(0), sorted({clip.label for clip in clips})
    hits: dict[str, list[bool]] = defaultdict(list)
    for sides in islice(pairs(clips, random), most):
        tracks, turns = conversation(sides, random)
        call = encoded(with_noise(with_echo(tracks, -20, random), random))
        for channel, own in enumerate(sides, 1):
            unheard = model.without(own[0].speaker)
            segments = unheard.predict(call, classes=classes).segments
            alone = unheard.predict([encoded(clip.signal[None]) for clip in own], classes=classes)
            hits["alone"] += [p.label == clip.label for p, clip in zip(alone, own, strict=True)]
            spoken = (turn for turn in turns if turn.channel == channel)
            hits["call"] += [label_of(turn, segments) == turn.clip.label for turn in spoken]
        found, right = placed(turns, segments)
        hits["found"] += found
        hits["right"] += right
    change = np.subtract(hits["call"], hits["alone"], dtype=float)
    return {
        "Speakers": title,
        "Turns": str(len(change)),
        "Accuracy alone": percent(np.mean(hits["alone"])),
        "In a call": percent(np.mean(hits["call"])),
        "Change": f"{points(change.mean())} ± {percent(1.96 * change.std() / len(change) ** 0.5)}",
        "Turns found on their channel": percent(np.mean(hits["found"])),
        "Segments on the right channel": percent(np.mean(hits["right"])),
    }


def line(decibels: float, noise: float = stitching.LINE_NOISE_DB, **form: Any) -> Scene:
    return lambda x, random: encoded(
        with_noise(with_echo(x, decibels, random), random, noise), **form
    )


def room(decibels: float) -> Scene:
    return lambda x, random: _wide(with_noise(in_a_room(x, decibels, random), random, -35))


def _wide(tracks: np.ndarray) -> bytes:
    return encoded(tracks, RATE, "pcm_s16le")


def _transferred(tracks: np.ndarray, random: Generator) -> bytes:
    halves = [with_echo(half, -20, random) for half in np.array_split(tracks, 2, axis=1)]
    return encoded(with_noise(np.hstack(halves), random))


def _then_on_hold(tracks: np.ndarray, random: Generator) -> bytes:
    hold = np.tile(stitching.music(120, random), (2, 1))
    return encoded(with_noise(np.hstack([with_echo(tracks, -20, random), hold]), random))


def _film(tracks: np.ndarray, random: Generator) -> bytes:
    """One voice in the centre, and the other's first seconds from the left, over music."""
    channels = np.stack([stitching.music(tracks.shape[1] / RATE, random) / 5 for _ in range(6)])
    channels[2], channels[3] = tracks[0], 0
    channels[0, : 10 * RATE] += tracks[1, : 10 * RATE]
    return _wide(channels)


def _over_wide_music(tracks: np.ndarray, random: Generator) -> bytes:
    sides = [stitching.music(tracks.shape[1] / RATE, random) / 3 for _ in tracks]
    return _wide(tracks.sum(axis=0) + np.array(sides))


TO_SPLIT: dict[str, Scene] = {
    "No crosstalk": lambda x, random: encoded(x),
    "Crosstalk 30 dB down": line(-30),
    "Crosstalk 20 dB down": line(-20),
    "Crosstalk 10 dB down": line(-10),
    "20 dB down, with noise 25 dB down": line(-20, -25),
    "20 dB down, in joint-stereo MP3 at 16 kbit/s": line(
        -20, codec="libmp3lame", container="mp3", bit_rate=16_000
    ),
    "20 dB down, in Opus at 32 kbit/s": line(
        -20, codec="libopus", container="ogg", bit_rate=32_000
    ),
    "20 dB down, on a line that changes halfway": _transferred,
    "20 dB down, with two minutes of hold music": _then_on_hold,
    "A microphone each in one room, 18 dB apart": room(18),
}
TO_MIX: dict[str, Scene] = {
    "A stereo microphone, both in the middle": room(0),
    "A stereo microphone between them, 6 dB apart": room(6),
    "One channel 12 dB softer": lambda x, r: _wide(in_a_room(x, 3, r) * [[1], [0.25]]),
    "One channel inverted and 30 ms late": lambda x, _: _wide(
        np.stack([x.sum(axis=0), -np.roll(x.sum(axis=0), 480)])
    ),
    "One speaker, whose echo is 10 dB down": lambda x, random: line(-10)(x * [[1], [0]], random),
    "Both in the middle, over wide music": _over_wide_music,
    "A film in 5.1": _film,
}


def scene_cells(scene: Scene, calls: Sequence[Sides], is_split: bool) -> str:
    """No model is needed to see where the segments lie."""
    random, decided, found, right = np.random.default_rng(0), 0, [], []
    for sides in calls:
        tracks, turns = conversation(sides, random)
        recording = Recording(None)
        with sources.opened(scene(tracks, random)) as read:
            list(Cutting().utterances(read, recording, ""))
        decided += bool(recording.channels) == is_split
        own = placed(turns, recording.turns)
        found, right = found + own[0], right + own[1]
    places = f"; {percent(np.mean(found))}; {percent(np.mean(right))}" if is_split else ""
    return f"{decided} of {len(calls)}{places}"


def emodb(data: Path) -> list[Clip]:
    table = CrossValidation(data).clips.set_index("id")
    signals = stream_sequences(data / layout.AUDIO, table.index)
    return [Clip.of(signal, *table.loc[name, ["speaker", "label"]]) for name, signal in signals]


def emotale(folder: Path) -> list[Clip]:
    rows = named_clips(folder, NAMES["emotale"]).itertuples()
    return [Clip.of(decoding.whole_clip(row.path, []), row.speaker, row.label) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.calls", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("emotale", type=Path)
    parser.add_argument("--calls", type=int, help="to label, of each corpus; by default all")
    parser.add_argument("--scenes", type=int, default=3, help="calls for each kind of recording")
    options = parser.parse_args()
    corpora = {"EMO-DB": emodb(options.data), "EmoTale": emotale(options.emotale)}
    models = [Unheard(options.data / "model", options.data), Unheard("ready")]
    rows = list(map(labels_row, corpora, models, corpora.values(), repeat(options.calls)))
    print(markdown_table(rows), end="\n\n", flush=True)
    calls = {name: list(pairs(clips, np.random.default_rng(1))) for name, clips in corpora.items()}
    for title, scenes in {"Split": TO_SPLIT, "Mixed": TO_MIX}.items():
        rows = [
            {title: name}
            | {
                corpus: scene_cells(scene, own[: options.scenes], scenes is TO_SPLIT)
                for corpus, own in calls.items()
            }
            for name, scene in scenes.items()
        ]
        print(markdown_table(rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
