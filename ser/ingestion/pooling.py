"""Ratings and attributes across corpora: joined by name, on one scale and in one spelling."""

from collections import Counter
from itertools import combinations

import pandas as pd

from ser.errors import SerError
from ser.metadata.labels import class_name, number, one_spelling
from ser.metadata.manifest import ATTRIBUTE, attributes_of, ratings_of
from ser.metadata.text import some, unescaped

# The share of two corpora's joint range that both use. 1-5 beside 1-7 has two thirds.
SAME_SCALE, OTHER_SCALE = 0.7, 0.15
FEWEST_TO_REFUSE = 20
GENDERS = {"f": "female", "m": "male", "woman": "female", "man": "male"}


def check_scales(clips: pd.DataFrame) -> list[str]:
    """Refuse a rating whose corpora plainly use different scales, and note where they may."""
    notes = []
    for name, values in ratings_of(clips).items():
        ranges = values.groupby(clips["corpus"]).agg(["min", "max", "count"])
        if lacking := sorted(ranges.index[ranges["count"] == 0]):
            notes.append(f"No {name} is read from {some(lacking)}: each corpus names its ratings.")
        for pair in combinations(ranges.index[ranges["count"] > 0], 2):
            both = ranges.loc[list(pair)]
            shared = both["max"].min() - both["min"].max()
            joint = both["max"].max() - both["min"].min()
            if shared >= SAME_SCALE * joint:
                continue
            spans = (f"{low:.3g} to {high:.3g} in {key}" for key, low, high, _ in both.itertuples())
            found = f"{name} runs from {', and from '.join(spans)}."
            fix = "Rescale one table, or give its rating another name."
            if shared < OTHER_SCALE * joint and both["count"].min() >= FEWEST_TO_REFUSE:
                raise SerError(f"{found} These are different scales. {fix}")
            notes.append(f"{found} Are these different scales? {fix}")
    return notes


def spell_attributes(clips: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Give each value of an attribute one spelling, and note the clips that have none."""
    notes, spelt = [], {}
    for name, written in attributes_of(clips).fillna("").items():
        values = spelt[ATTRIBUTE + name] = written.map(_spellings(name, Counter(written)))
        if len(lacking := clips[values == ""]):
            whole = set(lacking["corpus"]) - set(clips["corpus"][values != ""])
            whose = whole or set(lacking["speaker"].where(lacking["speaker"] != "", lacking["id"]))
            notes.append(f"No {name} is known for {len(lacking):,} clip(s): {some(sorted(whose))}.")
    return clips.assign(**spelt), notes


def _spellings(name: str, counts: Counter[str]) -> dict[str, str]:
    """The commonest of `F`, `f` and `Female`. A number is written plainly, for the report."""
    same = one_spelling(map(class_name, counts))
    keys = {text: same[class_name(text)] for text in counts}
    if name in ("gender", "sex"):
        keys = {text: GENDERS.get(key, key) for text, key in keys.items()}
    ordered = sorted(counts, key=lambda text: (counts[text], text))
    spelt = {keys[text]: unescaped(text) for text in ordered} | {"": ""}
    spelt |= {key: f"{value:.12g}" for key in spelt if (value := number(key)) is not None}
    return {text: spelt[key] for text, key in keys.items()}
