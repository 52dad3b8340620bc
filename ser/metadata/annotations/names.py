"""How a tier's name says what it holds and whose speech it is about, as in `emotion@anna`."""

import re
from typing import NamedTuple

LABELS = "emotion"
MARKS = "ser marks"
"""The tier in which ser says what a reader of its timeline must know."""
UNFAMILIAR = "unfamiliar"
JOURNAL = ".ser-timelines"
"""The hidden file that ser keeps in a folder of its timelines."""
# Intervals of one tier cannot overlap, so those that do go on in `emotion+`, then `emotion++`.
MORE = "+"
CHANNEL = re.compile(r"(?:(.*), )?channel ([1-9]\d?)", re.IGNORECASE)


class Party(NamedTuple):
    speaker: str = ""
    channel: int | None = None


def tier_name(role: str, party: str = "", layer: int = 0) -> str:
    return role + MORE * layer + (f"@{party}" if party else "")


def role_and_party(name: str) -> tuple[str, Party]:
    """A party is written as "anna", "channel 2" or "anna, channel 2"."""
    role, _, party = (part.strip() for part in name.partition("@"))
    found = CHANNEL.fullmatch(party)
    return role.rstrip(MORE), Party(found[1] or "", int(found[2])) if found else Party(party)
