"""The speech part of the Ryerson Audio-Visual Database of Emotional Speech and Song."""

from ser.corpora.base import Corpus, Download, by_file_name

LABELS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
# 03 is audio only and 01 is speech, which leaves out the videos and the songs.
STEM = r"03-01-0(?P<label>[1-8])-\d\d-\d\d-\d\d-(?P<speaker>\d\d)"
WOMEN = {f"{actor:02}" for actor in range(2, 25, 2)}

CORPUS = Corpus(
    title="RAVDESS",
    scan=by_file_name(
        STEM, {str(code): label for code, label in enumerate(LABELS, start=1)}, WOMEN
    ),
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
