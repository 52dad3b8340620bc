"""Which of an annotation file's tiers are people's turns, and who speaks in each."""

import re
from pathlib import Path

import numpy as np

from ser.metadata.annotations.names import MARKS, UNFAMILIAR, role_and_party
from ser.metadata.annotations.tiers import Interval, Tier
from ser.metadata.segments.rows import Listing, OwnSegment
from ser.metadata.text import header_key, some

SPEAKER_TIERS = {"speaker", "speakers", "spk", "diarization", "diarisation"}
NAME = re.compile(r"[\w#'-]+(?: [\w#'-]+){0,2}")
MOST_SPEAKERS = 30
CHANNEL = re.compile(r"(?:(.+?),? )?channel ?([1-9]\d?)", re.IGNORECASE)
# What Praat's "To TextGrid (silences)" and forced aligners write where nobody speaks.
SILENCES = {"silent", "silence", "sil", "<sil>", "sp", "<p:>", "pause"}
SAME_MOMENT_SECONDS = 0.005


def tier_listing(tiers: list[Tier], path: Path) -> Listing:
    # A TextGrid's empty intervals are its pauses. Elsewhere they were marked, and given no text.
    with_blank = path.suffix.lower() != ".textgrid"
    spoken = {
        at: intervals
        for at, tier in enumerate(tiers)
        if role_and_party(tier.name)[0] not in (MARKS, UNFAMILIAR)
        and (intervals := _spoken(tier.intervals + (tier.blanks if with_blank else [])))
    }
    named = [at for at in spoken if header_key(tiers[at].name) in SPEAKER_TIERS]
    kept = named[:1] or _distinct(spoken)
    is_timeline = any(tier.name == MARKS for tier in tiers)  # Its texts are ser's labels.
    notes, segments = [], []
    if ignored := [tiers[at].name for at in spoken if at not in kept]:
        used = some([tiers[at].name for at in kept])
        notes.append(f"the segments are those of the tier(s) {used}, and not of {some(ignored)}")
    for at in kept:
        tier, intervals = tiers[at], spoken[at]
        owner = tier.participant or tier.name.partition("@")[2]
        if not owner and len(kept) > 1:
            owner = tier.name
        texts = {interval.text for interval in intervals} - {""}
        by_text = bool(named) or (not owner and _are_names(texts) and not is_timeline)
        if by_text and not named:
            notes.append(f"the texts in {path.name} are taken for speakers")
        for start, end, text in intervals:
            segments.append(OwnSegment(start, end, *_party(text if by_text else owner)))
    return Listing({"": segments}, notes)


def _spoken(intervals: list[Interval]) -> list[Interval]:
    return [interval for interval in intervals if interval.text.lower() not in SILENCES]


def _distinct(tiers: dict[int, list[Interval]]) -> list[int]:
    """Words, phones or a translation share their turns' starts, so the coarsest tier stands in."""
    starts = {at: np.sort([each.start for each in intervals]) for at, intervals in tiers.items()}

    def repeats(finer: int, coarser: int) -> bool:
        early, late = (
            np.searchsorted(starts[finer], starts[coarser] + side * SAME_MOMENT_SECONDS)
            for side in (-1, 1)
        )
        return bool(np.mean(late > early) > 0.5)

    kept: list[int] = []
    for at in sorted(tiers, key=lambda at: len(tiers[at])):
        if not any(repeats(at, other) for other in kept):
            kept.append(at)
    return sorted(kept)


def _are_names(texts: set[str]) -> bool:
    return 1 < len(texts) <= MOST_SPEAKERS and all(map(NAME.fullmatch, texts))


def _party(name: str) -> tuple[str | None, int | None]:
    found = CHANNEL.fullmatch(name)
    return (found[1], int(found[2])) if found else (name or None, None)
