"""Each clip's one class, after `corpus.classes` and any vote, and the raters' agreement."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import Any

import pandas as pd

from ser.ingestion.gathering import RATERS
from ser.metadata.manifest import new_class_names, ratings_of, with_targets
from ser.metadata.raters import Votes, class_agreement, rating_agreement, winner
from ser.metadata.text import some

# For `label` or a rating: its number of `raters`, and their `alpha` and `score`.
Agreement = dict[str, dict[str, Any]]


def settle(
    clips: pd.DataFrame,
    classes: Mapping[str, str | None],
    raters: Mapping[str, int],
    notes: list[str],
) -> tuple[pd.DataFrame, Agreement]:
    """The clips that have a class or a rating. Classes are merged before the vote, dropped after.

    So raters who say happy and excited can agree, and a lone `anger` never beats four `other`.
    """
    written = [
        (label,) if label else tuple(votes)
        for label, votes in zip(clips["label"], _answers(clips, "label"), strict=True)
    ]
    new_names = new_class_names(chain.from_iterable(written), classes)
    # No class starts with a space, so a dropped one keeps its votes apart from every other.
    voted_as = {old: new or f" {old}" for old, new in new_names.items()}
    merged = {votes: tuple(sorted(map(voted_as.__getitem__, votes))) for votes in set(written)}
    winners = {votes: winner(merged[votes]) for votes in merged}
    kept = set(new_names.values()) - {""}
    outcome = pd.Series([winners[votes] for votes in written], clips.index)
    clips = clips.assign(label=outcome.where(outcome.isin(kept), ""))

    is_rated = ratings_of(clips).notna().any(axis=1)
    is_tied = (outcome == "") & pd.Series(map(bool, written), clips.index)
    notes += _tie_notes(clips["id"][is_tied], is_rated[is_tied])
    if dropped := (is_rated & outcome.str.startswith(" ")).sum():
        notes.append(f"{dropped:,} clip(s) of a dropped class stay, for their ratings alone.")
    agreement = _agreement(clips, [merged[votes] for votes in written], kept, raters)
    return with_targets(clips), agreement


def _answers(clips: pd.DataFrame, name: str) -> list[Any]:
    """Each clip's raters' answers. A pooled corpus with no raters has NaN in their place."""
    column = clips.get(RATERS + name, [math.nan] * len(clips))
    return [() if isinstance(answers, float) else answers for answers in column]


def _tie_notes(ids: pd.Series, is_rated: pd.Series) -> list[str]:
    fates = {"keep their ratings, with no class": ids[is_rated], "are left out": ids[~is_rated]}
    return [
        f"The raters' votes tie on {len(tied):,} clip(s), which {fate}: {some(sorted(tied))}."
        for fate, tied in fates.items()
        if len(tied)
    ]


def _agreement(
    clips: pd.DataFrame, votes: list[Votes], classes: set[str], raters: Mapping[str, int]
) -> Agreement:
    """Over every listed clip: to leave out the ties would flatter the raters."""
    agreement = {}
    for name, count in raters.items():
        if name != "label":
            figures = rating_agreement(_answers(clips, name))
        elif classes:
            figures = class_agreement(votes, classes)
        else:
            continue
        known = {key: None if math.isnan(value) else value for key, value in figures.items()}
        agreement[name] = {"raters": count, **known}
    return agreement
