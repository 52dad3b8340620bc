"""Decodes the clips of a listing, in parallel and each only once."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import av
import numpy as np
import pandas as pd

from ser.audio import decoding, losses
from ser.audio.losses import Loss
from ser.audio.preprocessing import speech_frames
from ser.compute.parallel import parallel_map, progress
from ser.core.cache import Arrays, Cache
from ser.core.code import code_digest
from ser.core.files import file_digest
from ser.errors import SerError
from ser.metadata.spans import ROUNDING_SECONDS


@dataclass(frozen=True)
class Cut:
    """One clip's place in a file."""

    id: str
    file: Path
    name: str
    sha256: str
    start: float
    end: float | None
    channel: int | None

    @property
    def span(self) -> tuple[float, float]:
        """Stops just past the limit, so that an overlong clip is refused unread."""
        return self.start, min(self.end or math.inf, self.start + decoding.MAX_CLIP_SECONDS + 1)

    @property
    def is_whole_file(self) -> bool:
        return not self.start and not self.end

    @property
    def key(self) -> str:
        place = repr((self.sha256, self.span, self.is_whole_file, self.channel))
        return hashlib.sha256(place.encode()).hexdigest()


@dataclass(frozen=True)
class Measured:
    id: str
    audio_hash: str = ""
    duration: float = 0.0
    problem: str = ""
    note: str = ""
    has_speech: bool = False


def measure(clips: pd.DataFrame, detect: bool = True) -> pd.DataFrame:
    """Add the fields of `Measured` to a listing's clips and their `root`.

    Unless it is to `detect` speech, every clip is taken to have some.
    """
    cache = _cache()
    by_file = defaultdict(list)
    for cut in sorted(_cuts(clips), key=lambda cut: (not cut.is_whole_file, cut.start)):
        by_file[cut.file, cut.channel].append(cut)
    files = parallel_map(lambda cuts: _measure_file(cuts, cache, detect), by_file.values())
    results = [vars(clip) for file in progress(files, "Decoding", len(by_file)) for clip in file]
    return clips.merge(pd.DataFrame(results), on="id")


def signals(clips: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Each measured clip's id and samples, in order."""
    cache = _cache()
    for cut in _cuts(clips):
        arrays = cache.get(cut.key) or next(_decode([cut], cache))
        yield cut.id, arrays["signal"]


def _cache() -> Cache:
    return Cache("audio", [code_digest("ser.audio.decoding"), av.ffmpeg_version_info])


def _cuts(clips: pd.DataFrame) -> Iterator[Cut]:
    for clip in clips.itertuples():
        start = 0.0 if math.isnan(clip.start) else float(clip.start)
        end = None if math.isnan(clip.end) else float(clip.end)
        channel = int(clip.channel) if getattr(clip, "channel", 0) > 0 else None
        yield Cut(clip.id, Path(clip.root, clip.path), clip.name, clip.sha256, start, end, channel)


def _measure_file(cuts: list[Cut], cache: Cache, detect: bool) -> list[Measured]:
    measured = {
        cut: _measure(cut, arrays, detect) for cut in cuts if (arrays := cache.get(cut.key))
    }
    missing, problem = [cut for cut in cuts if cut not in measured], ""
    try:
        for cut, arrays in zip(missing, _decode(missing, cache), strict=False):
            measured[cut] = _measure(cut, arrays, detect)
    except SerError as error:
        # The manifest's record must hold no path of this machine.
        problem = str(error).replace(str(cuts[0].file), cuts[0].name)
    return [measured.get(cut) or Measured(cut.id, problem=problem) for cut in cuts]


def _decode(cuts: list[Cut], cache: Cache) -> Iterator[Arrays]:
    file, channel = cuts[0].file, cuts[0].channel
    if not file.is_file() or file_digest(file) != cuts[0].sha256:
        raise SerError(f"{file} changed after it was listed. Run `dvc repro` again.")
    lost: list[Loss] = []
    spans = [cut.span for cut in cuts if not cut.is_whole_file]
    segments = decoding.segments(file, spans, lost, channel)
    for cut in cuts:
        if cut.is_whole_file:
            own: list[Loss] = []
            signal = decoding.whole_clip(file, own, channel)
        else:
            signal = next(segments)
            own = losses.within(lost, *cut.span)
        # Copies of a file share a cache entry, so it holds the losses and no name.
        described = json.dumps([astuple(loss) for loss in own]).encode()
        arrays = {"signal": signal, "losses": np.frombuffer(described, np.uint8)}
        if len(signal) <= decoding.MAX_CLIP_SECONDS * decoding.RATE:
            cache.put(cut.key, arrays)
        yield arrays


def _measure(cut: Cut, arrays: Arrays, detect: bool) -> Measured:
    signal = arrays["signal"]
    lost = [Loss(*fields) for fields in json.loads(arrays["losses"].tobytes())]
    duration = len(signal) / decoding.RATE
    name = f"{cut.name} (channel {cut.channel})" if cut.channel else cut.name
    name += f" from {cut.start:g} to {cut.end:g} s" if cut.end else ""
    # A loss with no length names the file, so that it is not repeated for each segment.
    subject = name if losses.total(lost, *losses.MEASURED) else cut.name
    note = " ".join(losses.sentences(subject, lost))
    overhang = cut.span[1] - cut.start - duration if cut.end else 0
    if overhang > ROUNDING_SECONDS or (cut.start and not duration):
        cause = note or "Times are seconds."
        return Measured(cut.id, problem=f"{name} runs past the recording's end. {cause}")
    try:
        if not cut.is_whole_file:
            silence = losses.total(lost, losses.DAMAGED, losses.GAP)
            losses.check_mostly_whole(name, max(0.0, duration - silence), silence)
        decoding.check_clip(signal, name)
    except SerError as error:
        return Measured(cut.id, problem=str(error))
    has_speech = not detect or bool(speech_frames(signal).any())
    return Measured(cut.id, decoding.digest(signal), duration, note=note, has_speech=has_speech)
