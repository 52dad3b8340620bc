"""Which of a corpus's speaker ids may be one person, and whether sessions group them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pandas as pd

from ser.metadata.text import some

# These are matched against an id's letters and digits, in lower case.
PLACEHOLDER = re.compile(
    r"(speaker|spk)?("
    r"(unknown|unk|unidentified)(speaker|male|female)?\d*|na|nan|none|null|nil|missing|empty"
    r"|blank|undefined|unspecified|unassigned|unlabell?ed|unnamed|unclear|unsure|tbd|todo|xxx+"
    r"|not(known|available|applicable|given|specified|set)|no(speaker|name|id|data)|anon|anonymous"
    r"|others?|various|multiple|mixed|unbekannt|inconnue?|desconocid[oa]|sconosciut[oa]"
    r"|desconhecid[oa]|onbekend|неизвестно|未知|不明)|"
)
MISSING_VALUE_CODE = re.compile(r"-(1|9+)([.,]0+)?|#(n/a.*|nv|ref!|value!|name\?|null!|num!)")
WORDS_FOR_SPEAKER = {"speaker", "spk", "spkr"}
NUMBER_PREFIXES = {
    *("speaker", "s", "sp", "subject", "subj", "sub", "participant", "p", "actor", "id"),
    *("session", "sess", "ses"),
}
WHOLE_DECIMAL = re.compile(r"(\D*\d+)[.,]0+")
SCIENTIFIC = re.compile(r"\d(\.\d+)?e\+\d\d?")
THOUSANDS = re.compile(r"\d{1,3}([,. ']\d{3})+")
UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# Unicode does not split these into a letter and an accent.
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
)


def unify(ids: set[tuple[str, str]], notes: list[str]) -> dict[str, tuple[str, str]]:
    """From each clip's speaker and session as written, the pair that each speaker's clips get.

    Ids are merged when in doubt: taking two people for one only costs a fold, while taking one
    for two puts a voice on both sides. Sessions are kept only if they can group the folds.
    """
    speakers = _one_name_each({speaker for speaker, _ in ids}, "speaker", notes)
    sessions = _one_name_each({session for _, session in ids}, "session", notes)
    attended: dict[str, set[str]] = defaultdict(set)
    for speaker, session in ids:
        attended[speakers[speaker]] |= {sessions[session]} - {""}
    attended.pop("", None)
    groups = _session_of(attended, notes) if any(sessions.values()) else {}
    return {written: (speaker, groups.get(speaker, "")) for written, speaker in speakers.items()}


def pooled_namesakes(clips: pd.DataFrame, readers: Mapping[str, str]) -> dict[str, str]:
    """Each speaker whose id recurs in pooled corpora, with the first speaker who has that id.

    Only corpora with the same reader are compared: EMO-DB's 03 is known not to be RAVDESS's.
    """
    found: dict[str, str] = {}
    for _, pool in clips[clips["speaker"] != ""].groupby(clips["corpus"].map(readers)):
        if pool["corpus"].nunique() > 1:
            ids = {speaker: speaker.partition(":")[2] for speaker in sorted(set(pool["speaker"]))}
            person = namesakes(ids.values())
            firsts: dict[str, str] = {}
            found |= {who: firsts.setdefault(person[name], who) for who, name in ids.items()}
    return {speaker: first for speaker, first in found.items() if speaker != first}


def namesakes(ids: Iterable[str]) -> dict[str, str]:
    """Each id's first spelling, in sorted order, among the ids that may mean the same."""
    from scipy.cluster.hierarchy import DisjointSet

    keys = {name: _keys(name) for name in sorted(set(ids))}
    bearers = {key: name for name in keys for key in keys[name]}
    same = DisjointSet(keys)
    for name in keys:
        # `S3` may be the bare `3`, if there is one. By themselves, `S3` and `P3` are two people.
        bare = [key[1:] for key in keys[name] if len(key) > 1 and key[0] in NUMBER_PREFIXES]
        for key in [*keys[name], *(key for key in bare if key[0].isdecimal())]:
            same.merge(name, bearers.get(key, name))
    return {name: first for names in same.subsets() for first in [min(names)] for name in names}


def _one_name_each(ids: set[str], role: str, notes: list[str]) -> dict[str, str]:
    """What each id becomes. A placeholder becomes empty."""
    placeholders = set(filter(_is_placeholder, ids))
    if written := sorted(filter(str.strip, placeholders)):
        notes.append(f"As a {role}, {some([repr(name) for name in written])} means unknown.")
    names = namesakes(ids - placeholders)
    spellings = defaultdict(list)
    for name, first in sorted(names.items()):
        spellings[first].append(name)
    merged = (some(same, " and ") for same in spellings.values() if len(same) > 1)
    notes += [f"{same} are taken for one {role}." for same in merged]
    return names | dict.fromkeys(placeholders, "")


def _session_of(attended: dict[str, set[str]], notes: list[str]) -> dict[str, str]:
    """Each speaker's one session, or nothing if speakers must group the folds."""
    unused = "Sessions do not group the folds"
    if not attended:
        notes.append(
            f"{unused}, as no speaker is known. If nobody is in two sessions, make the session "
            "column the speaker with corpus.columns."
        )
        return {}
    if several := sorted(speaker for speaker, sessions in attended.items() if len(sessions) > 1):
        notes.append(
            f"{unused}, as {some(several)} spoke in more than one session; speakers do. If the "
            "ids start again in each session, give each person an id of their own."
        )
        return {}
    if len(set().union(*attended.values())) < 2:
        notes.append(f"{unused}, as there is only one session; speakers do.")
        return {}
    notes.append("Each speaker lies in one session, so speaker folds hold out whole sessions.")
    if alone := sorted(speaker for speaker, sessions in attended.items() if not sessions):
        notes.append(f"No session is given for {some(alone)}. Each counts as a session.")
    return {who: min(sessions, default=f"speaker {who}") for who, sessions in attended.items()}


def _is_placeholder(name: str) -> bool:
    text = _folded(name)
    return bool(MISSING_VALUE_CODE.fullmatch(text) or PLACEHOLDER.fullmatch("".join(_words(text))))


def _keys(name: str) -> set[tuple[str, ...]]:
    """The readings of an id. Its numbers stay apart: 1_11 is not 11_1, and 1.10 is not 1.1."""
    text = _folded(name)
    readings = {text, text.translate(UMLAUTS)}
    if whole := WHOLE_DECIMAL.fullmatch(text):
        readings.add(whole[1])
    if SCIENTIFIC.fullmatch(text):
        readings.add(f"{float(text):.0f}")
    if THOUSANDS.fullmatch(text):
        readings.add(re.sub(r"\D", "", text))
    keys = set()
    for reading in readings:
        words = ["speaker" if word in WORDS_FOR_SPEAKER else word for word in _words(reading)]
        # Spacing between letters means nothing, and nor does the order of a full name's parts.
        runs = re.findall(r"\d+|\D+", " ".join(words))
        keys.add(tuple(filter(None, (run.replace(" ", "") for run in runs))))
        if len(words) > 1 and all(len(word) > 1 and not word.isdecimal() for word in words):
            keys.add(("".join(sorted(words)),))
    return keys


def _folded(name: str) -> str:
    text = unicodedata.normalize("NFKC", name).casefold().replace("\N{MINUS SIGN}", "-")
    return " ".join(text.split())


def _words(text: str) -> list[str]:
    """Runs of letters without accents, and numbers without leading zeros."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    characters = unicodedata.normalize("NFC", bare).translate(PLAIN_LETTERS)
    spaced = "".join(
        str(unicodedata.decimal(c, c)) if unicodedata.category(c)[0] in "LMN" else " "
        for c in characters
    )
    return [word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\d ]+", spaced)]
