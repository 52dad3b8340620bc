"""The names that people give to the parts of a train/dev/test split."""

import re

# `eval` is dev beside a test part, and otherwise the test part.
PARTS = {
    "train": "train training trn",
    "dev": "dev devel develop development val valid validation validate",
    "test": "test testing tst holdout heldout",
    "eval": "eval evaluation",
}
PART_OF = {word: part for part, words in PARTS.items() for word in words.split()}
WORD = "|".join(sorted(PART_OF, key=len, reverse=True))
JOINED_WORDS = re.compile(rf"(?:{WORD})+(?:set|data|split|[a-d])?")


def parts_named(name: str) -> set[str]:
    """One part for `Test1` or `train_sent_emo`, two for `trainval`, none for `fold1`."""
    words = re.findall("[a-z]+", re.sub(r"(?<=hold|held)\W", "", name.lower().replace("_", " ")))
    named = (word for word in words if JOINED_WORDS.fullmatch(word))
    return {PART_OF[part] for word in named for part in re.findall(WORD, word)}
