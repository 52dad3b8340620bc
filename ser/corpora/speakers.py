"""Which of a corpus's speaker ids may be one person."""

from collections import defaultdict
from dataclasses import replace

from ser.corpora.base import Scan


def unify_speakers(found: Scan) -> None:
    """`Anna` and `anna` in two folds would be one voice on both sides."""
    spellings = defaultdict(set)
    for clip in found.clips:
        spellings[clip.speaker.lower()].add(clip.speaker)
    found.notes += [
        f"{' and '.join(sorted(names))} are taken for one speaker."
        for names in spellings.values()
        if len(names) > 1
    ]
    found.clips = [
        replace(clip, speaker=min(spellings[clip.speaker.lower()])) for clip in found.clips
    ]
