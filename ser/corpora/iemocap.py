"""IEMOCAP in its usual four classes, with excited merged into happiness, and its ratings."""

import re
from pathlib import Path

from ser.corpora.base import Clip, Corpus, Scan
from ser.corpora.settings import Source

LABELS = {
    "ang": "anger",
    "exc": "happiness",
    "hap": "happiness",
    "neu": "neutral",
    "sad": "sadness",
}
UNUSED = {"dis", "fea", "fru", "oth", "sur", "xxx"}
ANNOTATIONS = "Session[1-5]/dialog/EmoEvaluation/[!.]*.txt"
# The letter after the session says who wore the markers. The last letter says who speaks.
LABEL_LINE = re.compile(
    r"\[[\d. -]+\]\s+(?P<id>(?P<dialog>(?P<session>Ses\d\d)[FM]\w+)_(?P<sex>[FM])\d+)"
    r"\s+(?P<emotion>[a-z]{3})\s+\[(?P<ratings>.*)\]"
)
# The files call arousal activation.
RATINGS = re.compile(r"(?P<valence>\d\.?\d*), *(?P<arousal>\d\.?\d*), *(?P<dominance>\d\.?\d*)")


def scan(root: Path, source: Source) -> Scan:
    found = Scan()
    for annotation in sorted(root.glob(ANNOTATIONS)) or sorted(root.glob(f"*/{ANNOTATIONS}")):
        name = annotation.relative_to(root)
        lines = annotation.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(map(str.rstrip, lines), start=1):
            if not line.startswith("["):
                continue
            turn = LABEL_LINE.fullmatch(line)
            is_whole = turn and (not source.ratings or RATINGS.fullmatch(turn["ratings"]))
            if not (turn and is_whole) or turn["emotion"] not in LABELS.keys() | UNUSED:
                found.problems.append(f"{name.as_posix()}, line {number} is damaged: {line[:80]}")
            elif turn["emotion"] in LABELS or source.ratings_only:
                found.clips.append(_clip(name.parents[2], turn))
    return found


def _clip(session_folder: Path, turn: re.Match[str]) -> Clip:
    path = session_folder / "sentences" / "wav" / turn["dialog"] / f"{turn['id']}.wav"
    speaker = turn["session"] + turn["sex"]
    rated = RATINGS.fullmatch(turn["ratings"])
    ratings = tuple((name, float(rated[name])) for name in RATINGS.groupindex) if rated else ()
    # Both partners are audible in a clip, so a fold holds out their whole session.
    return Clip(
        path.as_posix(),
        LABELS.get(turn["emotion"], ""),
        speaker,
        session=turn["session"],
        ratings=ratings,
        attributes=(("gender", "female" if turn["sex"] == "F" else "male"),),
    )


CORPUS = Corpus(
    title="IEMOCAP",
    scan=scan,
    layout="Session1 to Session5, each with dialog/EmoEvaluation and sentences/wav",
    licence="under your own licence agreement with USC SAIL (Busso et al., 2008)",
    published_counts={"anger": 1103, "happiness": 1636, "neutral": 1708, "sadness": 1084},
)
