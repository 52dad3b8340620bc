"""The CASIA Chinese emotional speech corpus, in both of the layouts that it comes in."""

import filecmp
import re
from collections import defaultdict
from pathlib import Path

from ser.corpora.base import Clip, Corpus, Scan, recordings
from ser.corpora.settings import Source

LABELS = {
    "anger": "anger",
    "angry": "anger",
    "fear": "fear",
    "happy": "happiness",
    "neutral": "neutral",
    "normal": "neutral",
    "sad": "sadness",
    "surprise": "surprise",
}
# The full corpus names each speaker in two ways.
ALIASES = {
    "changliu": "liuchanhg",
    "liuchang": "liuchanhg",
    "zhewang": "wangzhe",
    "quanyinzhao": "zhaoquanyin",
    "zuoxiangzhao": "zhaozuoxiang",
}
EMOTION = f"(?P<emotion>{'|'.join(LABELS)})"
LAYOUTS = (
    re.compile(rf"(?:.*/)?(?P<speaker>[^/]+)/{EMOTION}/(?P<text>\d+)\.\w+"),
    re.compile(rf"(?:.*/)?(?P<text>\d+)-{EMOTION}-(?P<speaker>[^/]+)\.\w+"),
)


def scan(root: Path, source: Source) -> Scan:
    found = Scan()
    takes: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    others, repeats = [], []
    for path in recordings(root):
        name = next(filter(None, (layout.fullmatch(path.lower()) for layout in LAYOUTS)), None)
        if not name:
            others.append(path)
            continue
        spelling = re.sub(r"[\W_]", "", name["speaker"])
        clip = Clip(path, LABELS[name["emotion"]], ALIASES.get(spelling, spelling))
        # Parts of the full corpus may reuse a number, so only equal files are copies.
        earlier = takes[clip.speaker, clip.label, name["text"]]
        if any(filecmp.cmp(root / path, take, shallow=False) for take in earlier):
            repeats.append(path)
        else:
            earlier.append(root / path)
            found.clips.append(clip)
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
