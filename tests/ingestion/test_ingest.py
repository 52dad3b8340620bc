import shutil

import numpy as np
import pytest
import soundfile

from ser.audio import containers, decoding
from ser.core.tables import stream_sequences
from ser.core.validation import parse
from ser.corpora.settings import CorpusSettings, Source
from ser.corpora.synthetic import generate, speak, write_wav
from ser.errors import SerError
from ser.ingestion.ingest import fetch, ingest
from tests.corpus_trees import ingested

PATTERN = "{speaker}_{label}_*"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    generate(folder := tmp_path_factory.mktemp("voices"), speakers=2, takes=1)
    return folder


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(original, tmp_path / "my voicés")


@pytest.fixture
def decoded(monkeypatch):
    """The name of each file that the decoder opens."""
    names, stretches = [], containers.stretches

    def noting(path, *others):
        names.append(path.name)
        yield from stretches(path, *others)

    monkeypatch.setattr(containers, "stretches", noting)
    return names


def test_the_audio_table_holds_each_file_in_manifest_order(folder, tmp_path):
    manifest, record = ingested(tmp_path, path=folder, pattern=PATTERN)
    assert len(manifest) == 8
    assert manifest["audio_hash"].is_monotonic_increasing
    stored = stream_sequences(tmp_path / "audio.parquet")
    for clip, (name, signal) in zip(manifest.itertuples(), stored, strict=True):
        assert name == clip.id == f"{clip.speaker}_{clip.label}_01"
        assert np.array_equal(signal, soundfile.read(folder / clip.path)[0])
        assert clip.duration == len(signal) / 16_000
    assert record["speakers_known"]
    assert not record["synthetic"]


def test_outputs_do_not_depend_on_where_the_corpus_lies(folder, tmp_path):
    (folder / "anger/s01_anger_02.wav").touch()
    for out, path in (("a", folder), ("b", shutil.copytree(folder, tmp_path / "moved"))):
        ingested(tmp_path / out, path=path, skip_bad=True)
    for name in ("listings/corpus.parquet", "manifest.parquet", "audio.parquet"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_new_labels_decode_nothing_and_change_no_audio(folder, tmp_path, decoded):
    ingested(tmp_path / "a", path=folder)
    (folder / "anger").rename(folder / "rage")
    manifest, _ = ingested(tmp_path / "b", path=folder, classes={"Neutral": "SADNESS"})
    assert set(manifest["label"]) == {"rage", "happiness", "sadness"}
    assert len({(tmp_path / out / "audio.parquet").read_bytes() for out in "ab"}) == 1
    assert len(decoded) == 8


def test_changed_audio_under_an_old_name_is_decoded_again(folder, tmp_path, decoded):
    before, _ = ingested(tmp_path, path=folder)
    write_wav(folder / "anger/s01_anger_01.wav", speak("anger", 9, 9))
    after, _ = ingested(tmp_path, path=folder)
    assert len(set(after["audio_hash"]) - set(before["audio_hash"])) == 1
    assert decoded[8:] == ["s01_anger_01.wav"]


def test_a_file_that_changes_after_listing_is_refused(folder, tmp_path):
    corpus = CorpusSettings(path=str(folder))
    fetch(corpus, tmp_path)
    write_wav(folder / "anger/s01_anger_01.wav", speak("anger", 9, 9))
    with pytest.raises(SerError, match="changed after it was listed"):
        ingest(corpus, tmp_path, True)


def test_bad_files_are_listed_together_and_good_ones_are_kept(folder, tmp_path, decoded):
    (folder / "anger/empty.wav").touch()
    (folder / "anger/link.wav").symlink_to("nowhere")
    write_wav(folder / "anger/long.wav", np.zeros(16_000 * (decoding.MAX_CLIP_SECONDS + 5), "f4"))
    write_wav(folder / "anger/silent.wav", np.zeros(8000))
    with pytest.raises(SerError, match=r"(?s)4 clip.*link.wav.*empty.*too long.*silence"):
        ingested(tmp_path, path=folder)
    assert not (tmp_path / "manifest.parquet").exists()
    manifest, record = ingested(tmp_path, path=folder, skip_bad=True)
    assert (len(manifest), len(record["skipped"])) == (8, 4)
    assert decoded.count("s01_anger_01.wav") == 1


def test_classes_are_dropped_and_checked(folder, tmp_path):
    assert len(ingested(tmp_path, path=folder, classes={"anger": None})[0]) == 6
    with pytest.raises(SerError, match="Did you mean anger"):
        ingested(tmp_path, path=folder, classes={"angry": None})
    with pytest.raises(SerError, match="only one class"):
        ingested(tmp_path, path=folder, classes=dict.fromkeys(["anger", "neutral", "sadness"]))


def test_many_segments_take_one_pass(tmp_path, decoded):
    whole = np.random.default_rng(0).integers(-999, 999, 16_000 * 30) / 32768
    write_wav(tmp_path / "in/talk.wav", whole)
    rows = [f"talk,{'ab'[n % 2]},{n},{n + 1.25}" for n in reversed(range(32))]
    (tmp_path / "in/t.csv").write_text("\n".join(["file,label,start,end", *rows]))
    manifest, record = ingested(tmp_path, labels=tmp_path / "in/t.csv", skip_bad=True)
    stored = dict(stream_sequences(tmp_path / "audio.parquet"))
    assert np.array_equal(stored["talk@17-18.25"], whole[17 * 16_000 : int(18.25 * 16_000)])
    assert (len(manifest), decoded) == (30, ["talk.wav"])
    assert all("past the recording's end" in line for line in record["skipped"])
    assert not record["speakers_known"]


def test_pooled_corpora_cannot_collide(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CORPORA", str(tmp_path / "copies"))
    write_wav(tmp_path / "copies/casia/s01/angry/201.wav", speak("anger", 7, 7))
    more = {"again": Source(path=str(folder), pattern=PATTERN), "casia": Source()}
    manifest, record = ingested(tmp_path, name="synthetic", path=folder, more=more)
    assert manifest["id"].is_unique
    speakers = manifest.groupby("corpus")["speaker"].nunique()
    assert speakers.to_dict() == {"again": 2, "casia": 1, "synthetic": 2}
    # Two of the corpora hold the same audio, which joins their speakers in pairs.
    assert (manifest["speaker"].nunique(), manifest["session"].nunique()) == (5, 3)
    assert record["corpora"] == ["synthetic voices", "own recordings", "CASIA"]
    assert record["synthetic"]
    assert any("The same audio has several names" in note for note in record["notes"])


def test_the_synthetic_corpus_is_generated(tmp_path):
    manifest, record = ingested(tmp_path, name="synthetic")
    assert manifest.groupby(["speaker", "label"]).size().tolist() == [6] * 24
    assert manifest["duration"].between(1, 2).all()
    assert (record["synthetic"], record["notes"]) == (True, [])


def test_a_pooled_corpus_cannot_take_the_first_ones_name():
    with pytest.raises(SerError, match=r"rename more\.emodb"):
        parse(CorpusSettings, {"name": "emodb", "more": {"emodb": {}}})
