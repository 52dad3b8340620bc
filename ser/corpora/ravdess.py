"""The speech part of the Ryerson Audio-Visual Database of Emotional Speech and Song."""

from pathlib import Path

from ser.corpora.base import Clip, Corpus, Download, Scan, named_like
from ser.corpora.settings import Source

LABELS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
# 03 is audio only and 01 is speech, which leaves out the videos and the songs.
STEM = r"03-01-0(?P<emotion>[1-8])-\d\d-\d\d-\d\d-(?P<actor>\d\d)"


def scan(root: Path, source: Source) -> Scan:
    found = Scan()
    for path, name in named_like(root, STEM, found):
        found.clips.append(Clip(path, LABELS[int(name["emotion"]) - 1], name["actor"]))
    return found


CORPUS = Corpus(
    title="RAVDESS",
    scan=scan,
    layout="files named like 03-01-06-01-02-01-12.wav",
    licence="CC BY-NC-SA 4.0, no commercial use (Livingstone and Russo, 2018)",
    published_counts=dict.fromkeys(LABELS, 192) | {"neutral": 96},
    downloads=(
        Download(
            "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip?download=1",
            "md5:bc696df654c87fed845eb13823edef8a",
        ),
    ),
)
