"""Matching the user's names for emotions with a model's."""

from collections.abc import Iterable, Sequence

SYNONYMS = {
    "anger": ("angry", "ang"),
    "boredom": ("bored",),
    "calm": ("calmness",),
    "disgust": ("disgusted", "dis"),
    "fear": ("fearful", "afraid", "scared", "fea"),
    "happiness": ("happy", "joy", "joyful", "hap"),
    "neutral": ("neu",),
    "sadness": ("sad",),
    "surprise": ("surprised", "pleasant_surprise", "pleasant surprise", "sur"),
}
_EMOTIONS = {word: emotion for emotion, words in SYNONYMS.items() for word in words}


def matched(names: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """The class that each name stands for, if any: itself, or the only one for the same emotion."""
    matches = {}
    for name in names:
        same = [own for own in classes if own == name] or [
            own for own in classes if _emotion(own) == _emotion(name)
        ]
        if len(same) == 1:
            matches[name] = same[0]
    return matches


def guesses(matches: dict[str, str]) -> list[str]:
    """A sentence on the matches that differ in spelling, if there are any."""
    pairs = [f"{name} as {own}" for name, own in sorted(matches.items()) if name != own]
    return [f"Read {', '.join(pairs)}."] if pairs else []


def _emotion(name: str) -> str:
    word = name.strip().lower()
    return _EMOTIONS.get(word, word)
