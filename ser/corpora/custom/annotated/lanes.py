"""What each tier is about and whose it is, as its name and its times show."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ser.metadata.annotations.names import Party, role_and_party
from ser.metadata.annotations.tiers import Interval, Tier
from ser.metadata.text import header_key

RATER = re.compile(r"(rater|annotator|coder|judge|labell?er|transcriber|listener).*")


@dataclass(frozen=True, eq=False)
class Lane:
    """A tier of a file. The `role` of `emotion@A` and of `B-Emotion` is `emotion`."""

    file: Path
    tier: Tier
    role: str
    party: Party


def lanes_of(tiers: Iterable[tuple[Path, Tier]], roles: Collection[str]) -> list[Lane]:
    """`roles` are the names to which a speaker's may be joined, as in `A-emotion`."""
    lanes = [_lane(file, tier) for file, tier in tiers if tier.intervals or tier.points]
    keys = set(map(header_key, roles))
    for role in sorted(roles, key=lambda role: (-len(role), role)):
        words = "(?i:" + r"[\W_]*".join(re.findall(r"[^\W_]+", role)) + ")"
        joined = re.compile(rf"{words}(?![a-z])[\W_]*([^@]+?)\W*|([^@]+?)[\W_]+{words}")
        found = (
            (lane, joined.fullmatch(lane.tier.name[:100]))
            for lane in lanes
            if lane.role not in keys
        )
        rests = {lane: name[1] or name[2] for lane, name in found if name}
        plain = {(lane.file, lane.party) for lane in lanes if lane.role == header_key(role)}
        if _are_speakers(rests) and not any((lane.file, lane.party) in plain for lane in rests):
            lanes = [
                replace(spoken_by(lane, rests[lane]), role=header_key(role))
                if lane in rests
                else lane
                for lane in lanes
            ]
    return lanes


def spoken_by(lane: Lane, speaker: str) -> Lane:
    """A speaker whom the file itself names stays."""
    return replace(lane, party=lane.party._replace(speaker=lane.party.speaker or speaker))


def _lane(file: Path, tier: Tier) -> Lane:
    role, party = role_and_party(tier.name)
    if RATER.fullmatch(header_key(party.speaker)):
        role, party = tier.name, Party()
    if tier.participant:
        role = re.sub(rf"(?i)(?<![^\W_]){re.escape(tier.participant)}(?![^\W_])", "", role)
        party = party._replace(speaker=tier.participant)
    return Lane(file, tier, header_key(role), party)


def _are_speakers(rests: dict[Lane, str]) -> bool:
    """Speakers take turns, whereas raters, or two aspects of an emotion, mark the same times."""
    names = set(map(header_key, rests.values()))
    if len(names) < 2 or any(map(RATER.fullmatch, names)):
        return False
    together: dict[tuple[Path, Party], list[Interval]] = defaultdict(list)
    for lane in rests:
        together[lane.file, lane.party] += lane.tier.intervals
    marked = covered = 0.0
    for intervals in together.values():
        reached = 0.0
        for start, end, _ in sorted(intervals):
            marked += end - start
            covered += max(0, end - max(start, reached))
            reached = max(reached, end)
    return covered > 0.75 * marked
