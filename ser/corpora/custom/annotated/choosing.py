"""Which tiers hold the classes, and which the ratings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from ser.core.class_names import SYNONYMS, matched
from ser.corpora.custom.annotated.lanes import Lane, spoken_by
from ser.errors import SerError, listed
from ser.metadata.annotations import audacity
from ser.metadata.annotations.names import MARKS, UNFAMILIAR
from ser.metadata.labels import MOST_CLASS_CODES, are_ratings, class_name, is_no_speech, number
from ser.metadata.text import header_key, plain_name, some

LABEL_NAMES = {"emotion", "emotions", "emo", "affect", "mood", "sentiment"}
LABEL_NAMES |= {"label", "labels", "class", "category"}
# Tiers whose few texts repeat, and yet are no classes of ours.
OTHER_NAMES = re.compile(
    r"words?|phon(e|eme|etic)?s?|syll(able)?s?|segments?|tx|text|transcript\w*|ortho?\w*|ipa|ort|mau"
    r"|utt(erance)?s?|sentences?|phrases?|translation|gloss\w*|pos|comments?|notes?|tones?|vad|sex"
    r"|speakers?|spk|sessions?|channel|silences?|speech|noises?|events?|gestures?|gender|language"
)
# What aligners and Praat's own detector write between utterances.
PAUSES = {"sil", "silent", "silence", "sp", "pause", "<p:>", "<sil>", "#", "_"}
MOST_WORDS = 3
WORD_SECONDS = 0.6
HOW_TO_CHOOSE = "Name it with corpus.tier in params.yaml, or with -S corpus.tier=NAME."


def label_lanes(lanes: list[Lane], required: bool) -> list[Lane]:
    """The tiers of classes, where the user names none. Unless `required`, there may be none."""
    found = candidates(lanes)
    chosen = [lane for own in found for lane in own]
    roles_in = Counter(file for file, _ in {(lane.file, lane.role) for lane in chosen})
    # Files from different people or tools may each call the tier something else.
    classes = [set(class_counts(own)) for own in found]
    are_related = all(map(_is_named, found)) or all(own & classes[0] for own in classes)
    if max(roles_in.values(), default=0) > 1 or not are_related:
        raise SerError(
            f"Several tiers could hold the labels. {HOW_TO_CHOOSE} If each is one speaker's, list "
            f"them, as in A,B or *-mood.{described(chosen)}"
        )
    if required and not chosen:
        raise SerError(
            "No tier looks like classes, which are a few short texts that repeat. Does one hold "
            f"them? {HOW_TO_CHOOSE}{how_to_rate(lanes)}{described(lanes)}"
        )
    return chosen


def candidates(lanes: list[Lane]) -> list[list[Lane]]:
    """For each role that could be the label, its tiers."""
    roles = [(own, set(class_counts(own))) for own in _by_role(lanes).values()]
    named = [
        (own, classes)
        for own, classes in roles
        if classes and _is_named(own) and not (is_transcript(own) or are_ratings(classes))
    ]
    # Beside such a tier, another counts only as a second opinion: with some of the same classes.
    known = set().union(*(classes for _, classes in named))
    others = (
        own for own, classes in roles if not _is_named(own) and (classes & known or not known)
    )
    return [*(own for own, _ in named), *filter(_may_be_classes, others)]


def named_lanes(lanes: list[Lane], name: str) -> list[Lane]:
    """A role or a whole name. In `A,B` and `emo-*`, each tier is one speaker's."""
    key = header_key(name)
    if "*" not in name:
        exact = [lane for lane in lanes if key and key in (lane.role, header_key(lane.tier.name))]
        if exact or "," not in name:
            return exact
    found = {}
    for part in name.split(","):
        pattern = re.compile("(.*)".join(map(re.escape, part.strip().split("*", 1))), re.IGNORECASE)
        for lane in lanes:
            if (fit := pattern.fullmatch(lane.tier.name)) and not is_about_the_model(lane):
                found[lane] = spoken_by(lane, fit[pattern.groups])
    return list(found.values())


def class_counts(lanes: Iterable[Lane]) -> Counter[str]:
    texts = Counter(interval.text for lane in lanes for interval in lane.tier.intervals)
    counts: Counter[str] = Counter()
    for text, count in texts.items():
        if not is_gap(text) and not is_no_speech(text):
            counts[class_name(text)] += count
    return counts


def is_gap(text: str) -> bool:
    return class_name(text) in ("", *PAUSES)


def is_transcript(lanes: list[Lane]) -> bool:
    counts = class_counts(lanes)
    prose = sum(count for text, count in counts.items() if len(text.split()) > MOST_WORDS)
    return 2 * prose > counts.total() or len(counts) > max(MOST_CLASS_CODES, counts.total() / 10)


def is_guess(lanes: list[Lane]) -> bool:
    """Whether neither the name nor the texts of these tiers speak of emotion."""
    return not (
        any(map(_is_named, _by_role(lanes).values())) or emotions_among(class_counts(lanes))
    )


def is_about_the_model(lane: Lane) -> bool:
    return lane.role in (header_key(MARKS), UNFAMILIAR)


def emotions_among(names: Iterable[str]) -> set[str]:
    return set(matched(names, list(SYNONYMS)))


def how_to_rate(lanes: list[Lane]) -> str:
    """A sentence to add to a message, if any of these tiers could be a rating."""
    names = [
        plain_name(own[0].tier.name.partition("@")[0])
        for own in _by_role(lanes).values()
        if all(number(text) is not None for text in _texts(own))
    ]
    if not names or names == [plain_name(audacity.TIER)]:
        return ""
    return f" To predict a tier's numbers, give -S 'corpus.ratings=[{','.join(names[:5])}]'."


def described(lanes: list[Lane]) -> str:
    """A list of the tiers with some of their texts, to end a message with."""
    lines = []
    for own in _by_role(lanes).values():
        texts = _texts(own)
        kind = "intervals" if any(lane.tier.intervals for lane in own) else "points"
        samples = ", ".join(repr(text[:40]) for text, _ in texts.most_common(4))
        lines.append(f"{tier_names(own)}: {texts.total():,} {kind}, such as {samples}")
    return listed(lines, most=20)


def tier_names(lanes: Iterable[Lane]) -> str:
    return some(sorted({lane.tier.name or "(no name)" for lane in lanes}), most=6)


def _by_role(lanes: Iterable[Lane]) -> dict[str, list[Lane]]:
    by_role = defaultdict(list)
    for lane in lanes:
        if not is_about_the_model(lane):
            by_role[lane.role].append(lane)
    return by_role


def _texts(lanes: list[Lane]) -> Counter[str]:
    return Counter(each.text for lane in lanes for each in lane.tier.intervals or lane.tier.points)


def _words(lanes: list[Lane]) -> list[str]:
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", lanes[0].tier.name.partition("@")[0])
    return [lanes[0].role, *re.findall(r"[^\W\d_]+", name.lower())]


def _is_named(lanes: list[Lane]) -> bool:
    return any(word in LABEL_NAMES for word in _words(lanes))


def _may_be_classes(lanes: list[Lane]) -> bool:
    counts = class_counts(lanes)
    if not counts or is_transcript(lanes) or any(number(text) is not None for text in counts):
        return False
    if 2 * sum(counts[name] for name in emotions_among(counts)) > counts.total():
        # Emotion words are spoken too.
        return not any(re.fullmatch("words?|text|transcript.*", word) for word in _words(lanes))
    if any(map(OTHER_NAMES.fullmatch, _words(lanes))) or len(counts) < 2:
        return False
    if any(lane.tier.has_vocabulary for lane in lanes):
        return True
    seconds = median(end - start for lane in lanes for start, end, _ in lane.tier.intervals)
    sentences = sum(count for text, count in counts.items() if text.endswith((".", "?", "!")))
    repeats = 2 * len(counts) <= counts.total()
    return repeats and seconds >= WORD_SECONDS and 2 * sentences < counts.total()
