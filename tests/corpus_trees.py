"""Small corpora in the layouts of the real ones, with generated audio that can be learnt."""

from itertools import product

import pandas as pd

from ser.core.tables import read_table
from ser.corpora.settings import CorpusSettings
from ser.corpora.synthetic import speak, write_wav
from ser.ingestion.ingest import fetch, ingest
from ser.splits.folds import assign
from ser.splits.settings import FoldSettings

APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \xb0\xff"
IEMOCAP_VOICES = {
    "ang": "anger",
    "hap": "happiness",
    "exc": "happiness",
    "neu": "neutral",
    "sad": "sadness",
    "fru": "anger",
    "xxx": "neutral",
}
CASIA_SPEAKERS = ("liuchanhg", "wangzhe", "zhaoquanyin", "ZhaoZuoxiang")
# The generator has four styles. Played faster or slower, two of them stand for the other two.
CASIA_VOICES = {
    "angry": ("anger", 1),
    "fear": ("sadness", 3),
    "happy": ("happiness", 1),
    "neutral": ("neutral", 1),
    "sad": ("sadness", 1),
    "surprise": ("happiness", 2),
}


def make_iemocap(folder, seconds=1.0):
    """5 sessions of 2 dialogues. Each of 10 speakers has 10 usable clips, 4 of them happiness."""
    for session, marked in product(range(1, 6), "FM"):
        dialog = f"Ses0{session}{marked}_" + ("impro01" if marked == "F" else "script01_1")
        lines = ["% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]", ""]
        for turn, (sex, emotion) in enumerate(product("FM", IEMOCAP_VOICES)):
            name = f"{dialog}_{sex}{turn:03}"
            signal = speak(IEMOCAP_VOICES[emotion], f"{session}{sex}", name, seconds)
            write_wav(folder / f"Session{session}/sentences/wav/{dialog}/{name}.wav", signal)
            lines += [
                f"[{turn * 2}.2901 - {turn * 2 + 1}.2357]\t{name}\t{emotion}\t"
                f"[{1 + turn % 7 / 2:.4f}, {1 + session / 2:.4f}, {5 - turn / 4:.4f}]",
                "C-E2:\tNeutral;\t()",
                "A-E3:\tval 3; act 2; dom  2;\t()",
                "",
            ]
        _add_dialog(folder / f"Session{session}/dialog", dialog, lines, crlf=session % 2)
    return folder


def make_casia(folder, layout="speaker", takes=3, seconds=1.0):
    """`layout` is the top folder: "speaker" or "emotion". 4 speakers, 6 classes, `takes` each."""
    for speaker, emotion, text in product(CASIA_SPEAKERS, CASIA_VOICES, range(201, 201 + takes)):
        names = {
            "speaker": f"{speaker}/{emotion}/{text}.wav",
            "emotion": f"{emotion}/{text}-{emotion}-{speaker}.wav",
        }
        path, (style, speed) = folder / names[layout], CASIA_VOICES[emotion]
        write_wav(path, speak(style, speaker, text, seconds * speed)[::speed])
        if layout == "speaker":
            path.with_suffix(".peak").write_bytes(b"\x01\x02")
            path.with_suffix(".tag").write_text("tag")
    return folder


def ingested(out, speaker_folds=True, **settings) -> tuple[pd.DataFrame, dict]:
    """Fetch and ingest into `out`, and return the manifest with its record."""
    corpus = CorpusSettings(
        **{key: str(value) if hasattr(value, "parts") else value for key, value in settings.items()}
    )
    fetch(corpus, out)
    for key, source in corpus.more.items():
        fetch(source, out, key)
    ingest(corpus, out, speaker_folds)
    return read_table(out / "manifest.parquet")


def folded(manifest, record, scheme="speaker", count=10, **settings) -> tuple[pd.DataFrame, dict]:
    """The manifest with its folds, and their record."""
    folds, found = assign(manifest, record, FoldSettings(scheme, count, **settings), seed=0)
    return manifest.merge(folds, on="id"), found


def _add_dialog(folder, dialog, lines, crlf):
    labels = folder / "EmoEvaluation"
    (labels / "Categorical").mkdir(parents=True, exist_ok=True)
    (labels / f"{dialog}.txt").write_text("\n".join(lines), newline="\r\n" if crlf else "\n")
    (labels / f"._{dialog}.txt").write_bytes(APPLE_DOUBLE)
    (labels / "Categorical" / f"{dialog}_e2_cat.txt").write_text(f"[{dialog}_F000 :Anger; ()\n")
    write_wav(folder / "wav" / f"{dialog}.wav", speak("neutral", dialog, 0, 0.2))
