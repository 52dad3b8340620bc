"""Time the reading of a table with a row for each rater, in MSP-Podcast's shape. Synthetic.

python -m benchmarks.raters [CLIPS]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from ser.corpora.settings import Source
from ser.ingestion.consensus import settle
from ser.ingestion.listing import list_corpus

RATINGS = ("arousal", "valence", "dominance")
RATERS, RATERS_A_CLIP, CLASSES, SPEAKERS = 5000, 5, 8, 1500


def write_corpus(root: Path, clips: int) -> None:
    """The recordings are empty, as nothing here decodes them."""
    chance = np.random.default_rng(0)
    clip, turn = np.indices((clips, RATERS_A_CLIP)).reshape(2, -1)
    guess = chance.integers(0, CLASSES, len(clip))
    table = {
        "file": [f"clip{number}.wav" for number in clip],
        "speaker": clip % SPEAKERS,
        "rater": (chance.integers(0, RATERS, clips)[clip] + turn) % RATERS,
        "label": np.where(chance.random(len(clip)) < 0.5, clip % CLASSES, guess),
    }
    table |= {name: clip % 5 + chance.integers(1, 4, len(clip)) for name in RATINGS}
    pd.DataFrame(table).to_csv(root / "labels.csv", index=False)
    for number in range(clips):
        (root / f"clip{number}.wav").touch()


def main(clips: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(Path(folder), clips)
        began = time.process_time()
        listing, record = list_corpus(Path(folder), Source(ratings=RATINGS))
        listed = time.process_time()
        _, agreement = settle(listing, {}, record["raters"], [])
        settled = time.process_time()
    print(agreement)
    print(f"CPU seconds: {listed - began:.1f} to list, {settled - listed:.1f} to vote and compare")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
