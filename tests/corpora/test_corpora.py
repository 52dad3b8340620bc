import functools
import hashlib
import http.server
import io
import threading
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from ser.core import layout
from ser.core.tables import read_table
from ser.corpora import synthetic
from ser.corpora.base import Download
from ser.corpora.registry import CORPORA
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.ingest import fetch
from tests.corpus_trees import make_casia, make_iemocap

PUBLISHED = {"03a01Fa.wav": b"one", "08b02Wc.wav": b"two"}


@pytest.fixture
def listing(tmp_path):
    def fetched(name, path=None):
        fetch(Source(name, path and str(path)), tmp_path)
        return read_table(tmp_path / layout.listing())

    return fetched


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def test_real_emodb_is_as_published(real_corpus, listing):
    clips, record = listing("emodb", real_corpus("emodb"))
    assert (len(clips), clips["speaker"].nunique(), record["notes"]) == (535, 10, [])
    assert clips.set_index("id").loc["03a01Fa", ["speaker", "label"]].tolist() == [
        "03",
        "happiness",
    ]


def test_real_ravdess_is_as_published(real_corpus, listing):
    clips, record = listing("ravdess", real_corpus("ravdess"))
    assert (len(clips), clips["speaker"].nunique(), record["notes"]) == (1440, 24, [])


def test_ravdess_gives_each_speech_clip_once(tmp_path, listing):
    speech = "Actor_12/03-01-06-01-02-01-12.wav"
    song, video = "03-02-06-01-02-01-12.wav", "01-01-06-01-02-01-12.mp4"
    touch(tmp_path, speech, f"audio_speech_actors_01-24/{speech}", song, video)
    clips, record = listing("ravdess", tmp_path)
    assert clips[["path", "speaker", "label"]].to_numpy().tolist() == [[speech, "12", "fear"]]
    assert "fear 1 (published 192)" in record["notes"][-1]


def test_iemocap_has_four_classes_and_sessions(tmp_path, listing):
    make_iemocap(tmp_path / "IEMOCAP_full_release", seconds=0.2)
    clips, record = listing("iemocap", tmp_path)
    assert Counter(clips["label"]) == {"happiness": 40, "anger": 20, "neutral": 20, "sadness": 20}
    male_in_female_dialog = clips.set_index("id").loc["Ses02F_impro01_M007"]
    assert male_in_female_dialog[["speaker", "session"]].tolist() == ["Ses02M", "Ses02"]
    assert (clips["speaker"].nunique(), clips["session"].nunique()) == (10, 5)
    assert not record["problems"]
    assert "5,531" in record["notes"][0]


def test_casia_is_the_same_in_both_layouts(tmp_path, listing):
    found = []
    for top in ("speaker", "emotion"):
        clips, _ = listing("casia", make_casia(tmp_path / top, top, takes=1, seconds=0.2))
        assert clips["id"].is_unique
        found.append(set(zip(clips["speaker"], clips["label"], clips["sha256"], strict=True)))
    assert found[0] == found[1]
    assert len({clip[:2] for clip in found[0]}) == 24


def test_the_full_casia_has_four_speakers_under_eight_names(tmp_path, listing):
    names = {
        "liuchanhg": "Chang.Liu",
        "wangzhe": "Zhe.Wang",
        "zhaoquanyin": "Quanyin.Zhao",
        "ZhaoZuoxiang": "Zuoxiang.Zhao",
    }
    files = {f"same/{name}/{label}/201.wav" for name in names for label in ("angry", "neutral")}
    files |= {f"other/{n}/{label}/201.wav" for n in names.values() for label in ("anger", "normal")}
    touch(tmp_path, *files, "again/201-angry-wangzhe.wav")
    for file in files:
        (tmp_path / file).write_text(file)
    (tmp_path / "again/201-angry-wangzhe.wav").write_text("same/wangzhe/angry/201.wav")
    clips, _ = listing("casia", tmp_path)
    expected = {(name.lower(), label): 2 for name in names for label in ("anger", "neutral")}
    assert clips.groupby(["speaker", "label"]).size().to_dict() == expected


def test_synthetic_classes_carry_across_speakers_at_equal_level():
    keys = [(label, who, n) for label in synthetic.STYLES for who in range(4) for n in range(3)]
    signals = [synthetic.speak(*key) for key in keys]
    spectra = [np.log(welch(signal / signal.std(), nperseg=64)[1]) for signal in signals]
    labels, speakers, _ = zip(*keys, strict=True)
    model = RidgeClassifier()
    scores = cross_val_score(model, spectra, labels, groups=speakers, cv=LeaveOneGroupOut())
    assert scores.mean() > 0.8
    assert np.array_equal(signals[0], synthetic.speak(*keys[0]))


def test_a_wrong_folder_says_what_was_expected(tmp_path, listing):
    with pytest.raises(SerError, match="03a01Fa"):
        listing("emodb", tmp_path)
    with pytest.raises(SerError, match="not a folder"):
        listing("emodb", tmp_path / "missing")


def archive(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as opened:
        for name, content in files.items():
            opened.writestr(f"wav/{name}", content)
    return data.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Makes EMO-DB a corpus of two files, with two mirrors on a loopback server."""
    (folder := tmp_path / "served").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {n}\n" for n, data in PUBLISHED.items())
    small = replace(
        CORPORA["emodb"],
        published_counts={"happiness": 1, "anger": 1},
        published_digest=hashlib.sha256(sums.encode()).hexdigest(),
        downloads=tuple(Download(f"http://127.0.0.1:{server.server_port}/{n}") for n in "ab"),
    )
    monkeypatch.setattr("ser.corpora.emodb.CORPUS", small)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SER_CORPORA", str(tmp_path / "copies"))
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_uses_any_mirror_once(served, listing):
    (served / "b").write_bytes(archive(PUBLISHED))
    assert listing("emodb")[0]["id"].tolist() == ["03a01Fa", "08b02Wc"]
    (served / "b").unlink()
    assert len(listing("emodb")[0]) == 2


@pytest.mark.parametrize(
    "content",
    [archive(PUBLISHED)[:-40], archive(PUBLISHED | {"03a01Fa.wav": b"altered"})],
    ids=["cut off", "altered"],
)
def test_a_bad_download_is_never_kept(served, listing, content):
    (served / "a").write_bytes(content)
    with pytest.raises(SerError, match=r"(?s)corpus.path.*SER_CORPORA/emodb.*make demo"):
        listing("emodb")
    (served / "a").write_bytes(archive(PUBLISHED))
    assert listing("emodb")[1]["as_published"]


def test_a_users_copy_comes_first_and_its_difference_is_reported(served, listing, tmp_path):
    touch(tmp_path / "copies/emodb", *PUBLISHED)
    assert "not the published files" in listing("emodb")[1]["notes"][0]


def test_a_licensed_corpus_is_never_downloaded(served, listing):
    with pytest.raises(SerError, match="allows no download"):
        listing("casia")
