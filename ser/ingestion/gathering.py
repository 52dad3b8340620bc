"""Gathers what a reader says of each clip, in one row or from several raters, into one row."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ser.corpora.base import Clip, Place, Scan
from ser.metadata.labels import class_name
from ser.metadata.manifest import ATTRIBUTE, RATING
from ser.metadata.roles import how_to_set
from ser.metadata.text import some

# A listing's column `raters_label` or `raters_<rating>` holds each rater's answer.
RATERS = "raters_"


def gather(scan: Scan, ratings: Sequence[str]) -> dict[Place, list[Clip]]:
    """Each place's judgements. `scan` keeps a clip for each, and none whose rows disagree."""
    versions: dict[Place, dict[Clip, None]] = defaultdict(dict)
    for clip in scan.clips:
        versions[clip.place][clip] = None
    has_raters = any(clip.rater for clip in scan.clips)
    judged, blank, disputed, scan.clips = {}, [], 0, []
    for place, distinct in versions.items():
        clips = list(distinct)
        name = clips[0].path + part_name(clips[0])
        if len(clips) > 1 and (conflict := _conflict(clips)):
            scan.problems.append(f"{name} has {conflict}.")
            disputed += 1
        elif any(clip.label or clip.ratings for clip in clips):
            judged[place] = clips
            scan.clips.append(min(clips, key=lambda clip: clip.session))
        elif ratings:
            blank.append(name)
        else:
            scan.problems.append(f"{name} has no label.")
    if 2 * disputed > len(versions) and not has_raters:
        scan.notes.append(
            "Most clips have several rows that differ. If each is one rater's, name the raters' "
            f"column with {how_to_set('rater')}."
        )
    if blank:
        scan.notes.append(
            f"{len(blank):,} clip(s) left out, with no class and no rating: {some(sorted(blank))}."
        )
    return judged


def judged_columns(
    judgements: list[list[Clip]], ratings: Sequence[str], attributes: Sequence[str]
) -> tuple[dict[str, list[Any]], dict[str, int]]:
    """The listing's columns for these clips, and the number of raters of what has several."""
    columns: dict[str, list[Any]] = {}
    raters = {}
    for name in ("label", *ratings):
        given = [_answers(clips, name) for clips in judgements]
        answers = [sorted(each.values()) for each in given]
        # What never differs between a clip's rows was copied into them, and judged by nobody.
        if is_judged := any(each[0] != each[-1] for each in answers if each):
            columns[RATERS + name] = answers
            raters[name] = len(set().union(*given))
        if name == "label":
            columns[name] = [each[0] if each and not is_judged else "" for each in answers]
        else:
            columns[RATING + name] = [fmean(each) if each else np.nan for each in answers]
    for name in attributes:
        columns[ATTRIBUTE + name] = [min(_values(clips, name), default="") for clips in judgements]
    return columns, raters


def part_name(clip: Clip) -> str:
    """What follows the file's name in the id of a channel or a segment."""
    channel = f"#{clip.channel}" if clip.channel else ""
    return channel + ("" if clip.end is None else f"@{clip.start:.12g}-{clip.end:.12g}")


def _answers(clips: list[Clip], name: str) -> dict[str, Any]:
    if name == "label":
        return {clip.rater: clip.label for clip in clips if clip.label}
    return {clip.rater: value for clip in clips for own, value in clip.ratings if own == name}


def _values(clips: list[Clip], name: str) -> set[str]:
    given = {value for clip in clips for own, value in clip.attributes if own == name}
    return set(filter(class_name, given))


def _conflict(clips: list[Clip]) -> str:
    """What the rows of one place disagree on. Only different raters may differ in their answers."""
    said: dict[tuple[str, str], set[str]] = defaultdict(set)
    if len({clip.rater for clip in clips}) < len(clips):
        for clip in clips:
            said["labels", clip.rater] |= {clip.label} - {""}
            for name, number in clip.ratings:
                said[f"ratings of {name}", clip.rater].add(f"{number:.12g}")
    said["speakers", ""] = {clip.speaker for clip in clips}
    for name, value in {pair for clip in clips for pair in clip.attributes}:
        said[f"values of {name}", ""] |= {class_name(value)} - {""}
    for (what, rater), values in said.items():
        if len(values) > 1:
            by = " from one rater" if rater else ""
            return f"{len(values)} {what}{by}: {', '.join(sorted(values))}"
    return ""
