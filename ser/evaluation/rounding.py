"""How scores are stored and shown, so that a figure has the same digits wherever it appears."""

from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

STORED_PLACES = 6
"""Enough that a stored score, rounded again for show, has the digits of the exact one."""

NO_INTERVAL = "A score that rests on one speaker or one clip has no interval."


def stored(score: SupportsFloat) -> float:
    return round(float(score), STORED_PLACES) + 0.0  # Adding zero turns -0.0 into 0.0.


def percent(score: SupportsFloat) -> str:
    """0.9371 as 93.7. Every score that ser shows is rounded here."""
    return f"{100 * stored(score):z.1f}"


def fraction(score: SupportsFloat) -> str:
    """0.9371 as 0.937."""
    return f"{float(percent(score)) / 100:.3f}"


def points(difference: float) -> str:
    """0.012 as +1.2. A difference too small to show has no sign."""
    text = percent(difference)
    return f"+{text}" if float(text) > 0 else text


def interval_text(scores: Mapping[str, Any], name: str, show: Callable[[float], str]) -> str:
    """The interval of `name` in a summary, as `low to high`. Empty if there is none."""
    low, high = scores[f"{name}_low"], scores[f"{name}_high"]
    return "" if low is None else f"{show(low)} to {show(high)}"
