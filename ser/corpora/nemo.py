"""nEMO, a corpus of acted emotional speech in Polish."""

from pathlib import Path

from ser.corpora.base import Clip, Corpus, Download, Scan, named_like
from ser.corpora.settings import Source

COMMIT = "66de9999a8f2f605eb5f64841790aa5cb0877782"
STEM = r"(?P<speaker>[A-Z]{2}\d)_(?P<emotion>anger|fear|happiness|neutral|sadness|surprised)_\d+"


def scan(root: Path, source: Source) -> Scan:
    found = Scan()
    for path, name in named_like(root, STEM, found):
        label = "surprise" if name["emotion"] == "surprised" else name["emotion"]
        found.clips.append(Clip(path, label, name["speaker"]))
    return found


CORPUS = Corpus(
    title="nEMO",
    scan=scan,
    layout="files named like EB0_anger_1.wav",
    licence="CC BY-NC-SA 4.0, no commercial use (Christop, 2024)",
    published_counts={
        "anger": 749,
        "fear": 736,
        "happiness": 749,
        "neutral": 809,
        "sadness": 769,
        "surprise": 669,
    },
    published_digest="87c7a9609c32db76615eb61925d260bc921a64f903bd1f0644cd122df56844c1",
    # GitHub may compress one commit differently over time, so the archive has no checksum.
    downloads=(Download(f"https://github.com/amu-cai/nEMO/archive/{COMMIT}.zip"),),
)
