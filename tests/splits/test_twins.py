"""One recording under two names is found and kept on one side, and nothing else is."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from scipy.signal import butter, sosfilt

from ser.audio import RATE
from ser.corpora.settings import Source
from ser.corpora.synthetic import STYLES, speak, write_wav
from ser.errors import SerError
from ser.project.check import check
from ser.splits import twins
from tests.corpus_trees import folded, ingested

TELEPHONE = partial(sosfilt, butter(4, [300, 3400], "band", fs=RATE, output="sos"))
# For each copy's name, what is done to the samples and the rate at which they are saved.
COPIES = {
    "half.wav": (lambda x: x / 2, RATE),
    "inverted.flac": (lambda x: -x, 44_100),
    "lossy.mp3": (lambda x: x, 44_100),
    "lossy.ogg": (lambda x: x, 22_050),
    "padded.wav": (lambda x: np.pad(x, (12_345, 777)), RATE),
    "trimmed.wav": (lambda x: x[5_003:-4_000], RATE),
    "telephone.wav": (TELEPHONE, 8_000),
    "noisy.wav": (lambda x: x + np.random.default_rng(0).normal(0, x.std() / 20, len(x)), RATE),
    "longer.wav": (lambda x: np.r_[speak("anger", "x", 1, 6), x, speak("anger", "y", 1, 5)], RATE),
}


def voice(number, seconds=2):
    return speak(list(STYLES)[number % 2], f"voice {number}", number, seconds)


def tone(hertz, seconds):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)


def sets(manifest):
    groups = manifest.groupby("recording")["id"].agg(sorted)
    return sorted(ids for ids in groups if len(ids) > 1)


@pytest.fixture(scope="module")
def copied(tmp_path_factory):
    """Each original `<n>.wav` has one copy, under another speaker."""
    folder, rows = tmp_path_factory.mktemp("copied"), []
    pairs = []
    for number, (name, (change, rate)) in enumerate(COPIES.items()):
        label, name = "ab"[number % 2], f"{number}-{name}"
        write_wav(folder / f"{number}.wav", voice(number))
        soundfile.write(folder / name, soxr.resample(change(voice(number)), RATE, rate), rate)
        rows += [(f"{number}.wav", label, f"o{number}"), (name, label, f"c{number}")]
        pairs.append([str(number), name.partition(".")[0]])
    pd.DataFrame(rows, columns=["file", "label", "speaker"]).to_csv(folder / "t.csv", index=False)
    return folder, pairs, *ingested(tmp_path_factory.mktemp("out"), path=folder)


@pytest.mark.parametrize("scheme", ["speaker", "stratified"])
def test_copies_share_a_fold(copied, scheme):
    _, pairs, manifest, record = copied
    clips, _ = folded(manifest, record, scheme, count=100)
    assert sorted(clips.groupby("fold")["id"].agg(sorted)) == pairs


def test_copies_share_what_inner_folds_keep_apart(copied):
    _, pairs, manifest, _ = copied
    assert sorted(manifest.groupby("session")["id"].agg(sorted)) == sets(manifest) == pairs


def test_check_and_ingest_name_them(copied):
    folder, pairs, _, record = copied
    for notes in (check(Source(path=str(folder))).notes, record["notes"]):
        assert all(" = ".join(pair) in "".join(notes) for pair in pairs)


@pytest.mark.parametrize(
    ("column", "sides"),
    [("fold", "122"), ("split", ["test", "train", "train"]), ("split", ["dev", "test", "train"])],
)
def test_a_table_that_parts_them_is_refused(copied, tmp_path, column, sides):
    _, _, manifest, record = copied
    given = [{"0": sides[0], "0-half": sides[1]}.get(clip, sides[2]) for clip in manifest["id"]]
    manifest[["id"]].assign(**{column: given}).to_csv(tmp_path / "folds.csv", index=False)
    with pytest.raises(SerError, match=rf"(?s)different {column}s.*\n  0, 0-half$"):
        folded(manifest, record, "file", file=str(tmp_path / "folds.csv"))


def test_a_copy_in_the_test_corpus_is_refused(tmp_path):
    for name, numbers, gain in (("old", (0, 1), 1), ("new", (1, 2), 0.3)):
        for number in numbers:
            write_wav(tmp_path / name / "ab"[number % 2] / f"{number}.wav", gain * voice(number))
    more = {"new": Source(path=str(tmp_path / "new"))}
    manifest, record = ingested(tmp_path, name="custom", path=tmp_path / "old", more=more)
    with pytest.raises(SerError, match="custom:1, new:1"):
        folded(manifest, record, "corpus", test=("new",))


JINGLE = np.concatenate([tone(hertz, 0.2) for hertz in (523, 659, 784, 1047, 880, 587) * 2])
HUM = sum(tone(50 * harmonic, 1) / harmonic for harmonic in range(1, 30)) / 4
TALK = np.concatenate([voice(number, 1) for number in range(7)])
SHARED = {
    "beep and silence": lambda n: np.r_[tone(1000, 1), np.zeros(2 * RATE), voice(n, 1)],
    "jingle": lambda n: np.r_[JINGLE, voice(n, 1)] if n % 3 else np.r_[voice(n, 1), JINGLE],
    "announcement": lambda n: np.r_[voice(99, 3), np.zeros(n * RATE // 2), voice(n, 1)],
    "hum": lambda n: HUM + voice(n, 1) / 2,
    "hiss": lambda n: np.random.default_rng(0).normal(0, 0.05, RATE) + voice(n, 1),
    "border": lambda n: TALK[n * RATE : (n + 1) * RATE + RATE // 5],
}


@pytest.mark.parametrize("kind", SHARED)
def test_clips_that_only_share_a_sound_are_no_twins(tmp_path, kind):
    clips = {f"{number}": SHARED[kind](number) for number in range(6)}
    for name, signal in (clips | {"copy": clips["2"][100:] / 2}).items():
        write_wav(tmp_path / "in" / "ab"[name == "0"] / f"{name}.wav", signal)
    assert sets(ingested(tmp_path, path=tmp_path / "in")[0]) == [["2", "copy"]]


def test_comparisons_grow_with_the_clips_and_not_with_their_pairs(tmp_path, monkeypatch):
    compared = []
    monkeypatch.setattr(twins, "same_recording", lambda *pair: compared.append(pair[2]))
    for number in range(40):
        signal = np.r_[voice(99, 1), voice(number, 0.2)]
        write_wav(tmp_path / "in" / "ab"[number % 2] / f"{number}.wav", signal)
    ingested(tmp_path, path=tmp_path / "in")
    assert 39 <= len(compared) <= 3 * 40
