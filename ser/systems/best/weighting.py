"""How much each value counts: more where emotions move it, and less where speakers or rooms do."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ser.classifiers.ratings import standardised
from ser.classifiers.ridge import Scaling
from ser.splits.targets import Targets

DEVIATION_FLOOR = 0.05
"""Added to each value's deviation, as a share of the typical one, so that dead units stay quiet."""
EMOTION_FLOOR, SPEAKER_FLOOR = 0.001, 0.02
HEAD_WIDTH = 64
"""The units of an attention head go together, so runs of this many pool their evidence."""
LEAST_CONTRAST = 0.05
MOST_CLIPS, VALUES_AT_ONCE = 6000, 2**24


class _Effect:
    """Least squares for: a clip is its emotion's effect plus its speaker's."""

    def __init__(self, design: np.ndarray, sessions: np.ndarray, is_classes: bool) -> None:
        # Where emotions hardly vary within a speaker, the two cannot be told apart, and all clips
        # count as one speaker's.
        for voices in (sessions, np.zeros(len(sessions))):
            self.speakers = _indicators(voices)
            self._speaker_means = _averaging(self.speakers)
            self._mix = self._speaker_means @ design
            within = design - self.speakers @ self._mix
            if (within**2).sum() > LEAST_CONTRAST * len(design):
                break
        system = within.T @ within + 1e-3 * np.eye(within.shape[1])
        self._solver = np.linalg.solve(system, within.T).astype(np.float32)
        self._is_classes = is_classes

    @classmethod
    def of_classes(cls, labels: np.ndarray, sessions: np.ndarray) -> "_Effect":
        return cls(_indicators(labels).toarray(), sessions, is_classes=True)

    @classmethod
    def of_rating(cls, scaled: np.ndarray, sessions: np.ndarray) -> "_Effect":
        return cls(np.nan_to_num(scaled[:, None]).astype(np.float32), sessions, is_classes=False)

    def split(self, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's variance from emotion, and each speaker's offset."""
        effect = self._solver @ centred
        if self._is_classes:
            effect -= effect.mean(axis=0)
        return (effect**2).mean(axis=0), self._speaker_means @ centred - self._mix @ effect


def fit_scaling(
    copies: Sequence[np.ndarray], rows: np.ndarray, targets: Targets, corpora: np.ndarray | None
) -> Scaling:
    """With `corpora`, the head is for other corpora than these, so each is centred by itself."""
    across = corpora is not None
    sources = np.zeros(len(rows), int) if corpora is None else corpora
    used = np.union1d(targets.sample(MOST_CLIPS, seed=0), np.unique(sources, return_index=True)[1])
    rows, known = rows[used], targets[used]
    effects = [_Effect.of_rating(own, known.sessions) for own in standardised(known.ratings).T]
    if targets.classes:
        effects.insert(0, _Effect.of_classes(known.labels, known.sessions))
    source_mix = _averaging(_indicators(sources[used])) @ effects[0].speakers

    def statistics(columns: slice) -> np.ndarray:
        clean, *degraded = (copy[rows, columns] for copy in copies)
        mean, variance = clean.mean(axis=0, dtype=np.float64), clean.var(axis=0, dtype=np.float64)
        moved = variance
        if degraded and not across:
            moved = np.mean([np.mean((copy - clean) ** 2, axis=0) for copy in degraded], axis=0)
        clean = clean - mean.astype(np.float32)
        parts = [effect.split(clean) for effect in effects]
        spreads = np.mean([(emotion, offsets.var(axis=0)) for emotion, offsets in parts], axis=0)
        centres = mean + source_mix @ parts[0][1] if across else mean
        return np.vstack([variance, moved, spreads, centres])

    step = max(1, VALUES_AT_ONCE // len(rows) // len(copies))
    found = np.hstack(
        [statistics(slice(at, at + step)) for at in range(0, copies[0].shape[1], step)]
    )
    variance, moved, emotion, speaker = found[:4]
    floored = variance + DEVIATION_FLOOR**2 * np.median(variance) + 1e-20
    emotion, speaker = emotion / floored + EMOTION_FLOOR, speaker / floored + SPEAKER_FLOOR
    gain = np.sqrt(emotion / speaker)
    gain /= np.sqrt(moved) + DEVIATION_FLOOR * np.sqrt(np.median(moved)) + 1e-12
    if len(gain) % HEAD_WIDTH == 0:
        emotion, speaker = (
            each.reshape(-1, HEAD_WIDTH).mean(axis=1) for each in (emotion, speaker)
        )
        gain *= np.repeat(emotion / speaker, HEAD_WIDTH) ** (1.0 if across else 0.5)
    gain /= np.linalg.norm(np.sqrt(variance) * gain) + 1e-12
    return Scaling(found[4:].astype(np.float32), sources, gain.astype(np.float32))


def _indicators(numbers: np.ndarray) -> sparse.csr_array:
    """A row for each clip, with a one in the column of its number."""
    columns = np.unique(numbers, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(columns), np.float32), (np.arange(len(columns)), columns)))


def _averaging(indicators: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array((indicators / indicators.sum(axis=0)).T)
