"""ELAN's .eaf files. Nothing that they link to is opened."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.parsers import expat

from ser.errors import SerError
from ser.metadata.annotations.tiers import Interval, Tier, tier_of
from ser.metadata.text import lowered, tidy

SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
# pympi insists on attributes that are optional in the other parts, such as a licence's address.
PARTS = ("TIME_ORDER", "TIER", "LINGUISTIC_TYPE")


def elan_tiers(data: bytes, path: Path, recording: str) -> list[Tier]:
    try:
        root = _document(data, path)
        origin = _time_origin(root, recording)
        return list(_tiers(_parsed(root), origin))
    except (expat.ExpatError, SyntaxError, LookupError, ValueError, ArithmeticError) as error:
        raise _damaged(path) from error
    except RecursionError as error:  # Annotations that refer to each other.
        raise _damaged(path) from error


def _damaged(path: Path) -> SerError:
    return SerError(
        f"{path} is damaged, or is not an ELAN file. Open it in ELAN and save it again."
    )


def _document(data: bytes, path: Path) -> ElementTree.Element:
    def refuse(*_: Any) -> None:
        raise SerError(
            f"{path} has a DOCTYPE, which ELAN never writes and which could name other files or "
            "expand without end. Remove it."
        )

    guard = expat.ParserCreate()
    guard.StartDoctypeDeclHandler = refuse
    guard.Parse(data, True)
    root = ElementTree.fromstring(data)
    if root.tag != "ANNOTATION_DOCUMENT":
        raise _damaged(path)
    return root


def _parsed(root: ElementTree.Element) -> Any:
    from pympi.Elan import Eaf

    needed = ElementTree.Element(root.tag, {SCHEMA: ""})
    needed.extend([part for part in root if part.tag in PARTS])
    with tempfile.TemporaryDirectory() as folder:  # pympi reads only from a path.
        copy = Path(folder, "copy.eaf")
        ElementTree.ElementTree(needed).write(copy)
        return Eaf(copy, suppress_version_warning=True)


def _time_origin(root: ElementTree.Element, recording: str) -> int:
    """The millisecond of the recording at which the annotations' clock starts."""
    wanted = PurePosixPath(lowered(recording))

    def likeness(medium: ElementTree.Element) -> tuple[bool, bool, bool]:
        linked = PurePosixPath(lowered(unquote(medium.get("MEDIA_URL", ""))).replace("\\", "/"))
        is_audio = medium.get("MIME_TYPE", "").startswith("audio")
        return linked.name == wanted.name, linked.stem == wanted.stem, is_audio

    medium = max(root.iter("MEDIA_DESCRIPTOR"), key=likeness, default=None)
    return 0 if medium is None else int(medium.get("TIME_ORIGIN", 0))


def _tiers(eaf: Any, origin: int) -> Iterator[Tier]:
    times = _slot_times(eaf)

    @cache
    def places(tier: str) -> dict[str, tuple[int, int]]:
        """For each reference, its place among those that share its parent, and their number."""
        siblings = defaultdict(list)
        for key, (parent, *_) in eaf.tiers[tier][1].items():
            siblings[parent].append(key)
        return {key: (at, len(keys)) for keys in siblings.values() for at, key in enumerate(keys)}

    def span(key: str) -> tuple[float, float, bool]:
        """An annotation's milliseconds, and whether they are estimates."""
        tier = eaf.annotations[key]
        aligned, references, *_ = eaf.tiers[tier]
        if key in aligned:
            slots = aligned[key][:2]
            return times[slots[0]], times[slots[1]], None in map(eaf.timeslots.get, slots)
        start, end, is_estimate = span(references[key][0])
        at, count = places(tier)[key]
        step = (end - start) / count
        return start + at * step, start + (at + 1) * step, is_estimate or count > 1

    def participant(tier: str) -> str:
        about = eaf.tiers[tier][2]
        own, parent = tidy(about.get("PARTICIPANT", "")), about.get("PARENT_REF")
        return own or (participant(parent) if parent in eaf.tiers else "")

    for name, (aligned, references, about, _) in eaf.tiers.items():
        texts = {k: own[2] for k, own in aligned.items()} | {k: r[1] for k, r in references.items()}
        spans = {key: span(key) for key, text in texts.items() if text.strip() or key in aligned}
        entries = (
            Interval((start + origin) / 1000, (end + origin) / 1000, texts[key])
            for key, (start, end, _) in spans.items()
        )
        kind = eaf.linguistic_types.get(about.get("LINGUISTIC_TYPE_REF"), {})
        yield replace(
            tier_of(name, entries),
            participant=participant(name),
            has_vocabulary="CONTROLLED_VOCABULARY_REF" in kind,
            is_estimated=any(own[-1] and texts[key].strip() for key, own in spans.items()),
        )


def _slot_times(eaf: Any) -> dict[str, float]:
    """Slots with no time lie evenly between the timed ones of their tier, as ELAN shows them."""
    times = {slot: time for slot, time in eaf.timeslots.items() if time is not None}

    def depth(tier: str) -> int:
        parent = eaf.tiers[tier][2].get("PARENT_REF")
        return 1 + depth(parent) if parent in eaf.tiers else 0

    for tier in sorted(eaf.tiers, key=depth):
        following = {start: end for start, end, *_ in eaf.tiers[tier][0].values()}
        for first in [slot for slot in following if slot in times]:
            chain = [first, following.pop(first)]
            while chain[-1] not in times and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            if chain[-1] in times:
                step = (times[chain[-1]] - times[first]) / (len(chain) - 1)
                times |= {slot: times[first] + at * step for at, slot in enumerate(chain[:-1])}
    # A slot with nothing timed after it falls on the one before it.
    latest = 0.0
    for slot in eaf.timeslots:
        latest = times.setdefault(slot, latest)
    return times
