"""Finds twins, the clips that hold one recording, without comparing every pair."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ser.audio.landmarks import Landmarks, landmarks, same_recording
from ser.compute.parallel import parallel_map
from ser.core.cache import Cache
from ser.core.code import code_digest
from ser.errors import listed
from ser.metadata.text import some
from ser.splits.groups import inseparable, overlaps

# These two limits keep the work linear, even when thousands of clips share a sound.
MOST_MATCHES_A_LANDMARK = 8
MOST_FAILURES_A_CLIP = 3
# A strong candidate's landmarks match in three moments, each of four frames. Weak ones, such as a
# short or noisy copy, are tried from the likeliest down until too many have failed.
STRONG_VOTES, MOMENT = 3, 4
WEAK_FAILURES, CLIPS_A_WEAK_FAILURE = 40, 50
MOST_SETS_NAMED = 200

Signals = Callable[[pd.DataFrame], Iterator[tuple[str, np.ndarray]]]


class Candidate(NamedTuple):
    """Clip `one` may start `offset` frames into `other`. The likeliest candidates sort last."""

    strong: bool
    score: float
    one: int
    other: int
    offset: int


def find_recordings(clips: pd.DataFrame, signals: Signals) -> pd.Series:
    """For each clip, the least `audio_hash` among the clips with which it shares audio."""
    groups = inseparable(clips)
    # No label has a say, so correcting one repeats no search.
    store = Cache("twins", [code_digest(__name__), clips["audio_hash"].tolist(), groups.tolist()])
    sets = store.once(lambda: {"sets": _joined(clips, groups, signals)})["sets"]
    return clips["audio_hash"].groupby(sets).transform("min")


def _joined(clips: pd.DataFrame, groups: np.ndarray, signals: Signals) -> np.ndarray:
    from scipy.cluster.hierarchy import DisjointSet

    distinct = clips.drop_duplicates("audio_hash")
    marks = list(parallel_map(landmarks, (signal for _, signal in signals(distinct))))
    known = groups[distinct.index]
    joined = DisjointSet(known)
    failures: Counter[int] = Counter()
    patience = WEAK_FAILURES + len(marks) // CLIPS_A_WEAK_FAILURE
    for strong, _, one, other, offset in sorted(_candidates(marks), reverse=True):
        if not patience:
            break
        given_up = min(failures[one], failures[other]) >= MOST_FAILURES_A_CLIP
        if given_up or joined.connected(known[one], known[other]):
            continue
        (_, first), (_, second) = signals(distinct.iloc[[one, other]])
        if same_recording(first, second, offset):
            joined.merge(known[one], known[other])
        else:
            failures.update((one, other))
            patience -= 0 if strong else 1
    return np.array([joined[g] for g in groups])


def twin_notes(clips: pd.DataFrame) -> list[str]:
    """Name each set of twins. Segments that only overlap in their file are not twins."""
    unrelated = clips["recording"].drop([row for row, _ in overlaps(clips)])
    sets = clips[clips["recording"].isin(unrelated[unrelated.duplicated()])].groupby("recording")
    names = sets["id"].agg(lambda ids: some(sorted(ids), " = "))
    disputed = sets["label"].agg(lambda labels: len(set(labels) - {""}) > 1).astype(bool)
    return [
        f"The same audio has several names and {kind}, as it is or re-encoded, rescaled or cut. "
        f"Each set stays in one fold:{listed(sorted(found), MOST_SETS_NAMED)}"
        for kind, found in (("one label", names[~disputed]), ("different labels", names[disputed]))
        if len(found)
    ]


def _candidates(marks: Sequence[Landmarks]) -> Iterator[Candidate]:
    """For each clip, the later clips that are strong candidates, and the best weak one."""
    # The clips lie end to end on one time line. An entry is a hash, then a frame of that line.
    starts = np.cumsum([0, *(int(frames.max(initial=0)) + 1 for _, frames in marks)])
    sizes = np.array([len(frames) for _, frames in marks])
    ends = np.cumsum(sizes)

    def entries(clip: int) -> np.ndarray:
        hashes, frames = marks[clip]
        return np.sort((hashes.astype(np.int64) << 32) + starts[clip] + frames)

    index = np.empty(ends[-1], np.int64)
    for clip, part in enumerate(np.split(index, ends[:-1])):
        part[:] = entries(clip)
    index.sort()
    for clip in range(len(marks)):
        own = entries(clip)
        places = own % 2**32
        # Where each hash's entries begin, where those of later clips begin, and where they end.
        bounds = (own - places)[:, None] + [0, starts[clip + 1], 2**32 - 1]
        first, later, end = np.searchsorted(index, bounds).T
        row, step = np.nonzero(later[:, None] + np.arange(MOST_MATCHES_A_LANDMARK) < end[:, None])
        matches = index[later[row] + step] % 2**32
        others = np.searchsorted(starts, matches, "right") - 1
        frames = places[row] - starts[clip]
        # A match counts less if many clips have its hash (a jingle) or these two have many hashes.
        weights = 1 / (end - first)[row] / np.sqrt(np.minimum(sizes[clip], sizes[others]))
        yield from _elect(clip, others, matches - starts[others] - frames, frames, weights)


def _elect(
    clip: int, others: np.ndarray, offsets: np.ndarray, frames: np.ndarray, weights: np.ndarray
) -> Iterator[Candidate]:
    """Each moment of `clip` with a match votes once for that other clip and offset."""
    choices = (others << 17) + offsets + 2**16
    # A vote also counts for the next offset, as a shift is seldom a whole number of frames.
    choices, frames, weights = np.r_[choices, choices + 1], np.tile(frames, 2), np.tile(weights, 2)
    ballots = np.unique((choices << 16) + frames // MOMENT)
    strong = np.unique(ballots >> 16, return_counts=True)[1] >= STRONG_VOTES
    choices, chosen = np.unique(choices, return_inverse=True)
    scores = np.bincount(chosen, weights)
    ranking = np.lexsort((-scores, ~strong))
    best = ranking[np.sort(np.unique(choices[ranking] >> 17, return_index=True)[1])]
    for at in best[: strong[best].sum() + 1]:
        other, offset = divmod(int(choices[at]), 2**17)
        yield Candidate(bool(strong[at]), float(scores[at]), clip, other, offset - 2**16)
