"""The CASIA Chinese emotional speech corpus, in both of the layouts that it comes in."""

import re
from pathlib import Path

from ser.corpora.base import Clip, Corpus, Scan, recordings
from ser.settings import Source

LABELS = {
    "angry": "anger",
    "fear": "fear",
    "happy": "happiness",
    "neutral": "neutral",
    "sad": "sadness",
    "surprise": "surprise",
}
EMOTION = f"(?P<emotion>{'|'.join(LABELS)})"
LAYOUTS = (
    re.compile(rf"(?:.*/)?(?P<speaker>[^/]+)/{EMOTION}/(?P<text>\d+)\.\w+"),
    re.compile(rf"(?:.*/)?(?P<text>\d+)-{EMOTION}-(?P<speaker>[^/]+)\.\w+"),
)


def scan(root: Path, source: Source) -> Scan:
    clips: dict[tuple[str, ...], Clip] = {}
    others, repeats = [], []
    for path in recordings(root):
        name = next(filter(None, (layout.fullmatch(path.lower()) for layout in LAYOUTS)), None)
        if not name:
            others.append(path)
        elif (key := name.group("speaker", "emotion", "text")) in clips:
            repeats.append(path)
        else:
            clips[key] = Clip(path, LABELS[name["emotion"]], name["speaker"])
    found = Scan(list(clips.values()))
    found.note_files(others, "left out, as not part of the speech corpus")
    found.note_files(repeats, "left out, as a second copy of a clip")
    return found


CORPUS = Corpus(
    title="CASIA",
    scan=scan,
    layout="<speaker>/<emotion>/201.wav or <emotion>/201-<emotion>-<speaker>.wav",
    licence="under the licence that you bought (Institute of Automation, Chinese Academy of "
    "Sciences)",
    published_counts=dict.fromkeys(LABELS.values(), 200),
)
