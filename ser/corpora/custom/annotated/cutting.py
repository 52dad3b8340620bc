"""A recording's clips: one for each labelled interval, with what other tiers say of that time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from ser.corpora.base import Clip
from ser.corpora.custom.annotated.choosing import is_gap
from ser.corpora.custom.annotated.lanes import Lane
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.metadata.annotations.names import Party
from ser.metadata.annotations.tiers import Interval, Tier
from ser.metadata.labels import class_name, number
from ser.metadata.ratings import doubtful, missing_codes, rating

# The tiers in use for `label`, `speaker`, `session`, each rating and each attribute.
Chosen = Mapping[str, list[Lane]]


class _Track:
    """Intervals and points, looked up by time."""

    def __init__(self, lanes: Iterable[Lane]) -> None:
        self.entries = sorted(
            e for lane in lanes for e in (*lane.tier.intervals, *lane.tier.points)
        )
        self._reached = list(accumulate((entry.end for entry in self.entries), max))

    def during(self, start: float, end: float) -> dict[Interval, float]:
        """The entries that belong to a span, with their weights.

        People move a boundary in one tier only, so half of the shorter of the two is enough.
        """
        first, last = bisect_left(self._reached, start), bisect_right(self.entries, (end,))
        near = self.entries[first:last]
        if same := [entry for entry in near if (entry.start, entry.end) == (start, end)]:
            return dict.fromkeys(same, 1)
        shared = {entry: min(end, entry.end) - max(start, entry.start) for entry in near}
        return {
            entry: seconds or 1
            for entry, seconds in shared.items()
            if 2 * seconds >= min(end - start, entry.end - entry.start)
        }


def clips_of(whole: Clip, chosen: Chosen, source: Source) -> Iterator[Clip | SerError]:
    """`whole` is the recording, with what its name or a table says. `chosen` are one file's."""
    judged = ["label", *source.ratings]
    for party in dict.fromkeys(lane.party for role in judged for lane in chosen.get(role, [])):
        tracks = {role: _Track(_of_party(lanes, party)) for role, lanes in chosen.items()}
        own: dict[str, list[Interval]] = defaultdict(list)
        for role in judged:
            for lane in chosen.get(role, []):
                own[role] += lane.tier.intervals if lane.party == party else []
        # Ratings that cover everybody belong to the labelled turns, where there are any.
        is_shared = party == Party() and bool(chosen.get("label")) and not own["label"]
        ratings = [] if is_shared else source.ratings
        for start, end, label in _spans(own, ratings, tracks):
            try:
                yield _clip(whole, Interval(start, end, label), party, tracks, source)
            except SerError as error:
                yield SerError(f"the interval from {start:g} to {end:g} s {error}")


def without_codes(name: str, lanes: list[Lane], notes: list[str]) -> list[Lane]:
    """A rating's tiers, less the entries such as -99 that stand for no answer."""
    file_with = {
        entry.text: lane.file
        for lane in lanes
        for entry in (*lane.tier.intervals, *lane.tier.points)
    }
    values = {text: v for text in file_with if (v := number(class_name(text))) is not None}
    files = {value: file_with[text] for text, value in values.items()}
    for value, doubt in doubtful(files).items():
        notes.append(f"{name} is {value:g} in {files[value].name}, {doubt}")
    codes = missing_codes(files)

    def answered(tier: Tier) -> Tier:
        intervals = [entry for entry in tier.intervals if values.get(entry.text) not in codes]
        points = [entry for entry in tier.points if values.get(entry.text) not in codes]
        return replace(tier, intervals=intervals, points=points)

    return [replace(lane, tier=answered(lane.tier)) for lane in lanes]


def _of_party(lanes: list[Lane], party: Party) -> list[Lane]:
    """A party's own tiers, or else those that are about everybody."""
    own = [lane for lane in lanes if lane.party == party]
    return own or [lane for lane in lanes if lane.party == Party()]


def _spans(
    own: Mapping[str, list[Interval]], ratings: Sequence[str], tracks: Mapping[str, _Track]
) -> list[Interval]:
    """The labelled intervals, and then the rated ones that belong to none before them."""
    spans = [interval for interval in own["label"] if not is_gap(interval.text)]
    for name in (name for name in ratings if name in tracks):
        taken = {entry for start, end, _ in spans for entry in tracks[name].during(start, end)}
        left = (entry for entry in own[name] if entry not in taken and not is_gap(entry.text))
        spans += [entry._replace(text="") for entry in left]
    return spans


def _clip(
    whole: Clip, span: Interval, party: Party, tracks: Mapping[str, _Track], source: Source
) -> Clip:
    if span.end <= 0:
        raise SerError("lies before the recording's start.")

    def said(role: str) -> dict[str, float]:
        weights: dict[str, float] = defaultdict(float)
        entries = tracks[role].during(span.start, span.end) if role in tracks else {}
        for entry, weight in entries.items():
            weights[entry.text] += weight
        return {text: weight for text, weight in weights.items() if not is_gap(text)}

    def mostly(role: str) -> str:
        weights = said(role)
        return max(weights, key=weights.__getitem__, default="")

    ratings = {name: _mean(name, said(name)) for name in source.ratings}
    attributes = {name: text for name in source.attributes if (text := mostly(name))}
    return replace(
        whole,
        label=span.text or whole.label,
        speaker=party.speaker or mostly("speaker") or whole.speaker,
        session=mostly("session") or whole.session,
        start=round(max(span.start, 0), 6),
        end=round(span.end, 6),
        channel=party.channel,
        ratings=tuple((name, value) for name, value in ratings.items() if value is not None),
        attributes=tuple((dict(whole.attributes) | attributes).items()),
    )


def _mean(name: str, weights: Mapping[str, float]) -> float | None:
    try:
        known = [(v, weight) for text, weight in weights.items() if (v := rating(text)) is not None]
    except SerError as error:
        raise SerError(f"has the {name} {error}") from error
    total = sum(weight for _, weight in known)
    return sum(value * (weight / total) for value, weight in known) if known else None
