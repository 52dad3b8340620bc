"""The Berlin Database of Emotional Speech."""

from ser.corpora.base import Corpus, Download, by_file_name

# The initials of the German words.
LABELS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "N": "neutral",
    "T": "sadness",
}
STEM = r"(?P<speaker>\d\d)[ab]\d\d(?P<label>[WLEAFNT])[a-z]"

CORPUS = Corpus(
    title="EMO-DB",
    scan=by_file_name(STEM, LABELS, women={"08", "09", "13", "14", "16"}),
    layout="files named like 03a01Fa.wav",
    licence=(
        "CC BY 4.0 on Zenodo, and CC0 1.0 as audEERING publishes the files of "
        "emodb.bilderbar.info; credit Burkhardt et al., 2005"
    ),
    published_counts={
        "anger": 127,
        "boredom": 81,
        "disgust": 46,
        "fear": 69,
        "happiness": 71,
        "neutral": 79,
        "sadness": 62,
    },
    published_digest="584ee8b74109ed90cbde079a5997d4299859327b106933933dd0881670cd2fcf",
    downloads=(
        Download("https://zenodo.org/records/7447302/files/emodb.zip?download=1"),
        Download("http://emodb.bilderbar.info/download/download.zip"),
    ),
)
