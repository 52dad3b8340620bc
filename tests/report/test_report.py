import base64
import html
import io
import re

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.core import tables
from ser.evaluation.scoring import read_systems
from ser.explanation import learning_curve
from ser.report import listening, recipe
from ser.report.canvas import Axis
from ser.report.page import write_report
from ser.report.spectrogram import frequency_axis
from tests import fake_data as fake
from tests.browser import RATING_SECTIONS, SECTIONS, check_report, inspect

MARKUP = "<script>document.body.remove()</script>"


def report(data, systems=fake.SYSTEMS):
    write_report(data, systems, data / "report.html")
    return (data / "report.html").read_text(encoding="utf-8")


def decode(url):
    with av.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) as file:
        return list(file.decode())


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    data = tmp_path_factory.mktemp("awkward")
    clips = fake.make_clips(['"><img src=y>', "说话人", "x" * 80], fake.AWKWARD_LABELS, takes=2)
    clips["attribute_<b>dialect"] = np.resize(fake.AWKWARD_LABELS[:2], len(clips))
    texts = {field: [f"{field} {MARKUP}"] for field in ("corpora", "notes", "licences", "skipped")}
    fake.write_everything(data, clips, synthetic=True, overlap=True, **texts)
    fake.write_predictions(data, "fusion", fake.make_predictions(clips), True, ["Linear SVM."])
    report(data)
    return data


@pytest.fixture
def plain(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "ROW_GROUP_VALUES", 30_000)
    fake.write_everything(tmp_path, fake.make_clips())
    return tmp_path


def test_chromium_draws_every_figure_and_keeps_text_as_text(awkward):
    found = check_report(awkward / "report.html", width=500)
    assert found["sounds"] and all(0.5 <= seconds < 0.7 for seconds in found["sounds"])
    marks = ("SYNTHETIC", "SPEAKERS MAY OVERLAP", "READS UNLABELLED TEST AUDIO")
    notes = (f"corpora {MARKUP}", f"notes {MARKUP}", "fusion: Linear SVM.", "1 file skipped")
    for text in (*fake.AWKWARD_LABELS, '"><img src=y>', "说话人", *marks, *notes):
        assert text in found["text"]


def test_chromium_draws_a_run_of_ratings_alone(tmp_path):
    clips = fake.with_ratings(fake.make_clips(10), classes=False)
    raters = {"arousal": {"raters": 3, "alpha": 0.5, "score": 0.654}}
    clips["attribute_age"] = clips["speaker"].str[1:]
    fake.write_everything(tmp_path, clips, 0.05, systems=["baseline", "best"], agreement=raters)
    report(tmp_path, ["baseline", "fusion", "best"])
    found = check_report(tmp_path / "report.html", [*RATING_SECTIONS, "attributes"], width=500)
    assert "confusion" not in found["figures"] and "UAR" not in found["text"]
    for text in ("the corpus has none: fusion.", "One rater scores 0.654", "Pitch: mean\thigher"):
        assert text in found["text"]


def test_the_recipe_holds_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "alice/encoder").mkdir(parents=True)
    models = ["alice/encoder", "/home/alice", "~alice", r"C:\Users\alice", "openai/whisper-small"]
    values = {
        "corpus": {
            "path": "alice",
            "more": {"b": {"labels": "alice.csv"}},
            "pattern": ".*/{label}",
        },
        "features": {str(n): {"model": model} for n, model in enumerate(models)},
    }
    shown = dict(pair for own in recipe.parameters(values).values() for pair in own)
    assert "alice" not in str(shown)
    assert (shown["features.4.model"], shown["corpus.pattern"]) == (models[4], ".*/{label}")


def test_the_browser_check_notices_damage(awkward, tmp_path):
    page = (awkward / "report.html").read_text(encoding="utf-8")
    page = re.sub(r'base64,[^"]+', "base64,AAAA", page).replace(' d="M', ' d="?')
    (tmp_path / "damaged.html").write_text(page, encoding="utf-8")
    found = inspect(tmp_path / "damaged.html", 1280)
    for section in ("folds", "reliability", "curves", "fusion", "spectra", "attention"):
        assert not any(found["figures"][section])
    assert not any(found["sounds"])


def test_the_same_data_gives_the_same_bytes(awkward):
    before = (awkward / "report.html").read_text(encoding="utf-8")
    assert report(awkward) == before


def test_a_flawless_baseline_alone_with_unknown_speakers(tmp_path):
    clips = fake.make_clips(speakers=1).assign(speaker="")
    fake.write_scored(tmp_path, clips, systems=())
    fake.write_predictions(tmp_path, "baseline", fake.make_predictions(clips, skill=50))
    fake.write_audio(tmp_path, clips, seconds=0.02)
    page = report(tmp_path, ["baseline"])
    left_out = set(SECTIONS) - set(re.findall(r'<section id="(\w+)"', page))
    assert left_out == {"speakers", "curves", "fusion", "attention"}
    assert "No mistakes" in page and "not for other speakers" in page and "speakers unknown" in page
    assert 'class="warning"' not in page


def test_classes_on_one_side_of_the_split(plain):
    clips = fake.make_clips()
    clips.loc[clips["label"] == "joy", "fold"] = -1
    fake.write_scored(plain, clips, systems=())
    table = fake.make_predictions(clips[clips["fold"] >= 0], classes=["anger", "joy"])
    fake.write_predictions(plain, "scbamm", table)
    fake.write_views(plain, table)
    assert not re.search(r"\bnan\b", re.sub(r'base64,[^"]+', "", report(plain, ["scbamm"])))


def test_each_class_is_red_at_its_own_pitch(plain):
    manifest = tables.read_table(plain / "manifest.parquet")[0]
    charts = listening.class_differences(plain, manifest, list(fake.LABELS))["charts"]
    axis = frequency_axis()
    heights = {float(text): axis.fraction(mel) for mel, text in axis.ticks.items()}
    for chart, kilohertz in zip(charts, (0.5, 1), strict=False):
        rows = decode(chart.picture)[0].to_ndarray(format="rgb24").mean(axis=1)[::-1]
        red, _, blue = rows[int(heights[kilohertz] * len(rows))]
        assert red > blue + 100


def test_mistakes_are_the_most_confident_and_play_their_own_clip(plain):
    manifest = tables.read_table(plain / "manifest.parquet")[0]
    systems = read_systems(plain, ["fusion"])
    wrong = systems[0].table.query("label != predicted").set_index("id")
    expected = wrong.filter(like="p_").max(axis=1).nlargest(listening.MOST_MISTAKES)
    shown = listening.mistakes(manifest, {"fusion": systems[0].classes})["fusion"]
    sounds = listening.recordings(plain, shown)
    assert [clip["id"] for clip in shown] == list(expected.index)
    for clip in shown:
        signal = np.hstack([frame.to_ndarray()[0] for frame in decode(sounds[clip["id"]]["sound"])])
        pitch = np.abs(np.fft.rfft(signal)).argmax() * fake.RATE / len(signal)
        assert pitch == pytest.approx(500 * (1 + fake.LABELS.index(clip["label"])), abs=5)


def test_attention_peaks_at_the_right_moment(plain):
    rows = ((clip, np.eye(10)[7]) for clip in fake.make_clips()["id"])
    tables.write_sequences(plain / "views/attention.parquet", rows, fake.ATTENTION)
    chart = listening.attention(plain, read_systems(plain, ["scbamm"]), ["joy"])[0]
    x, y = np.array(re.findall(r"([\d.]+) ([\d.]+)", chart.shapes[0][1]), float).T
    assert x[y.argmin()] == pytest.approx(chart.across(0.75 * 0.5), abs=1)


def test_a_large_corpus_is_sampled_and_says_so(tmp_path, monkeypatch):
    clips = fake.make_clips(speakers=100, labels=[f"class {n}" for n in range(35)], takes=1)
    fake.write_everything(tmp_path, clips, seconds=0.05, skipped=["empty.wav"] * 5000)
    monkeypatch.setattr(learning_curve, "MOST_CLIPS", 200)
    page = report(tmp_path)
    assert len(page) < 1_000_000
    for text in ("30 largest", "20 hardest", "2,000 of 3,500", "900 of 3,500", "5,000 files"):
        assert text in html.unescape(page)
    assert "200 of 3,500 clips" in page


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1))
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.around("", values)
    assert 2 <= len(axis.ticks) <= 8
    assert np.all(np.abs(axis.fraction(values) - 0.5) <= 0.5 + 1e-6)
