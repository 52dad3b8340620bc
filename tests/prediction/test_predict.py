import csv
import io
import json
import os
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import product

import av
import numpy as np
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

import ser
from ser.audio import decoding, formats
from ser.bundle.storage import read_bundle, write_bundle
from ser.cli import app
from ser.corpora.synthetic import STYLES, generate, speak, write_wav
from ser.errors import SerError
from tests import recordings
from tests.projects import Project, only, tiny_whisper

RATE = decoding.RATE
FORMULA = "=sad"
LABELS = {"anger": "anger", "happiness": "happiness", "neutral": "neutral", "sadness": FORMULA}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """A Whisper-only model of `best`."""
    folder = tmp_path_factory.mktemp("predict")
    generate(folder / "clips", speakers=4, takes=3)
    settings = {
        "corpus.path": folder / "clips",
        "corpus.classes": {"sadness": FORMULA},
        "features.groups": ["whisper"],
        "features.whisper.model": tiny_whisper(folder / "whisper"),
        "features.whisper.precision": "float32",
        "best.groups": ["whisper_inner"],
        "best.copies": 0,
    }
    return Project(folder / "project", only("best") | settings).run().data / "model"


@pytest.fixture(scope="module")
def model(bundle):
    return ser.load(bundle)


@pytest.fixture
def clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for style in STYLES:
        write_wav(tmp_path / "clips" / f"{style}.wav", speak(style, "s01", 1))
    return tmp_path / "clips"


@pytest.fixture
def predict(bundle):
    return lambda *words: CliRunner().invoke(app, ["predict", *words, "--model", str(bundle)])


def stitched(signals, gaps):
    """The signals with these pauses before them, and each one's (start, end) in seconds."""
    parts = [
        part
        for s, gap in zip(signals, gaps, strict=True)
        for part in (np.zeros(int(gap * RATE)), s)
    ]
    edges = np.cumsum(list(map(len, parts))) / RATE
    return np.concatenate(parts).astype(np.float32), edges.reshape(-1, 2)


def long_recording():
    return stitched([speak("neutral", "s01", take) for take in range(3)], [1, 29, 29])


def test_a_file_an_array_and_a_folder_give_the_same_prediction(model, clips):
    together = model.predict(clips)
    assert [p.label for p in together] == list(LABELS.values())
    for prediction in together:
        assert sum(prediction.probabilities.values()) == pytest.approx(1)
        assert prediction.label == max(prediction.probabilities, key=prediction.probabilities.get)
        stereo = np.stack([recordings.read(prediction.path) * 2**15] * 2).astype(np.int16)
        for alone in (model.predict(prediction.path), model.predict(stereo, sample_rate=RATE)):
            assert alone.probabilities == pytest.approx(prediction.probabilities, abs=1e-5)


def test_a_bundle_gives_the_same_labels_on_a_processor_with_only_avx2(bundle, tmp_path):
    settings = {
        "corpus.path": bundle.parents[2] / "clips",
        "features.groups": ["whisper"],
        "features.whisper.model": bundle.parents[2] / "whisper",
        "best.groups": ["whisper_inner"],
    }
    made = Project(tmp_path, only("best") | settings).run().data / "model"
    clips = str(settings["corpus.path"])
    script = f"""
import ser, torch
torch.cpu.get_capabilities = dict
print(*(p.label for p in ser.load({str(made)!r}).predict({clips!r})))
"""
    avx2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "SER_DEVICE": "cpu"}
    there = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | avx2, text=True
    )
    # Rounding may tip a close call, of which random weights give a few.
    pairs = zip(there.split(), ser.load(made).predict(clips), strict=True)
    clear = [(label, here.label) for label, here in pairs if here.probabilities[here.label] > 0.6]
    assert len(clear) > len(there.split()) / 2 and all(label == own for label, own in clear)


def test_a_videos_sound_is_labelled(model, clips):
    with av.open("film.mkv", "w") as file:
        picture = file.add_stream("mpeg4", rate=5, width=32, height=32)
        sound = file.add_stream("flac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(
            recordings.read(clips / "anger.wav")[None], "flt", "mono"
        )
        frame.sample_rate, frame.pts = RATE, 0
        file.mux([*sound.encode(frame), *sound.encode(None)])
        still = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))
        file.mux([*picture.encode(still), *picture.encode(None)])
    assert model.predict("film.mkv").label == "anger"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(RATE),), "has no sample rate"),
        ((np.full(RATE, np.nan), RATE), "NaN"),
        ((np.ones(100), RATE), "too short"),
        ((np.ones(RATE), 16), "sample rate of 16 Hz"),
        ((None,), "no recording"),
        ((7,), "no recording"),
        (({"audio": 1},), "no recording"),
        (("gone.wav",), "gone.wav cannot be read"),
    ],
)
def test_one_bad_input_raises(model, arguments, message):
    with pytest.raises(SerError, match=message):
        model.predict(*arguments)


def test_bad_files_are_named_and_the_good_ones_labelled(predict, clips):
    (clips / "bad.wav").write_text("not audio")
    (clips / "._anger.wav").write_text("debris")
    (clips.parent / "vacant").mkdir()
    result = predict("gone.wav", "clips", "vacant", "--format", "json")
    assert result.exit_code == 1
    assert [entry["label"] for entry in json.loads(result.stdout)] == list(LABELS.values())
    faults = [line.split()[1] for line in result.stderr.splitlines()]
    assert faults == ["gone.wav", os.path.join("clips", "bad.wav"), "vacant"]  # noqa: PTH118


@pytest.mark.parametrize("seconds", [0.1, 2, 40])
def test_silence_and_steady_noise_are_no_speech(model, seconds):
    chance, length = np.random.default_rng(0), int(seconds * RATE)
    sounds = [np.zeros(length), np.full(length, 0.1), np.sin(np.arange(length) / 50)]
    for _ in range(1 if seconds > 30 else 10):
        hiss = chance.normal(0, 0.01, length)
        sounds += [hiss, lfilter([1], [1, -0.9], hiss), chance.integers(-1, 2, length) / 2**15]
    for sound in sounds:
        prediction = model.predict(sound, RATE)
        assert (prediction.label, prediction.probabilities) == ("no speech", {})


def test_every_clip_of_the_demo_gets_a_label(model, tmp_path):
    generate(tmp_path)
    assert {prediction.label for prediction in model.predict(tmp_path)} == set(LABELS.values())


@pytest.mark.parametrize("name", ["emodb", "ravdess"])
def test_real_speech_gets_a_label_even_when_faint(model, real_corpus, name):
    for file in random.Random(0).sample(formats.find(real_corpus(name)), 15):
        faint = np.round(recordings.read(file) * 2**15 / 100).astype(np.int16)
        assert model.predict(faint, RATE).probabilities, file


def test_a_timeline_finds_each_utterance_once(model, real_corpus):
    files = random.Random(0).sample(formats.find(real_corpus("emodb")), 6)
    signals = [recordings.read(file)[: 2 * RATE] for file in files]
    # The detector reads a minute at a time, so one utterance lies across the first minute's end.
    signal, truth = stitched(signals, [1, 1, 1, 1, 59 - 4 - sum(map(len, signals[:4])) / RATE, 57])
    segments = model.predict(signal, RATE).segments
    np.testing.assert_allclose([(s.start, s.end) for s in segments], truth, atol=0.4)


@pytest.mark.parametrize("gaps", [[0, 6], [1, 0.7, 0.7, 0.7, 0.7, 0.7]])
def test_several_utterances_get_the_timeline_that_they_get_in_a_long_recording(model, gaps):
    styles = [*STYLES, *STYLES][: len(gaps)]
    signal, truth = stitched([speak(style, "s01", 1, 1.8) for style in styles], gaps)
    short, long = (model.predict(np.pad(signal, (0, end * RATE)), RATE) for end in (1, 30))
    for prediction in (short, long):
        assert [s.label for s in prediction.segments] == [LABELS[style] for style in styles]
        np.testing.assert_allclose([(s.start, s.end) for s in prediction.segments], truth, atol=0.3)
    assert short.probabilities == pytest.approx(long.probabilities, abs=0.01)


def test_a_long_training_clip_leaves_segmenting_on(bundle, tmp_path):
    index, state = read_bundle(bundle)
    (group,) = index.features
    group = replace(group, options=group.options | {"model": str(bundle / group.options["model"])})
    write_bundle(
        tmp_path / "m", replace(index, features=[group], longest_clip_seconds=200), state, ""
    )
    assert len(ser.load(tmp_path / "m").predict(long_recording()[0], RATE).segments) == 3


def test_unbroken_speech_is_cut_into_segments_that_cover_it(model):
    segments = model.predict(speak("happiness", "s01", 1, 70), RATE).segments
    edges = np.array([(segment.start, segment.end) for segment in segments])
    assert np.diff(edges).max() <= 10 and (edges[1:, 0] >= edges[:-1, 1]).all()
    assert np.diff(edges).sum() > 69
    assert not model.predict(speak("happiness", "s01", 1, 15), RATE).segments


def test_brief_speech_is_softened_and_marked(model):
    brief, whole = (model.predict(speak("anger", "s01", 1, s), RATE) for s in (0.45, 1.5))
    assert max(brief.probabilities.values()) < max(whole.probabilities.values())
    assert ["softened" in " ".join(p.marks) for p in (brief, whole)] == [True, False]


def test_each_form_of_a_recording_gives_the_same_prediction(model, clips):
    import torch

    path = clips / "anger.wav"
    samples, expected = recordings.read(path), model.predict(path).probabilities
    forms = [
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        {"array": samples, "sampling_rate": RATE},
    ]
    found = [model.predict(torch.tensor(samples)[None], RATE), model.predict(forms[0])]
    for prediction in [*found, *model.predict(forms)]:
        assert prediction.path is None
        assert prediction.probabilities == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("output_format", ["table", "json", "csv"])
def test_lost_audio_is_noted_in_each_format(predict, clips, output_format):
    (clips / "cut.wav").write_bytes((clips / "anger.wav").read_bytes()[:-10_000])
    printed = predict("clips/cut.wav", "--format", output_format).stdout
    assert "anger" in printed and "cut off" in printed


def test_a_long_recording_has_a_timeline_in_each_format(predict, clips):
    signal, truth = long_recording()
    write_wav(clips / "long $x$.wav", signal)
    path = str(clips / "long $x$.wav")
    (entry,) = json.loads(predict(path, "--format", "json", "--picture", "timeline.png").stdout)
    spans = [(segment["start"], segment["end"]) for segment in entry["segments"]]
    assert all(any(a - 0.3 < start < end < b + 0.3 for a, b in truth) for start, end in spans)
    assert spans[0][0] < truth[0, 1] and spans[-1][1] > truth[-1, 0]
    rows = csv.DictReader(io.StringIO(predict(path, "--format", "csv").stdout))
    assert [(float(row["start"]), float(row["end"])) for row in rows] == spans
    assert predict(path).stdout.count("long $x$.wav  0:0") == len(spans)
    assert (clips.parent / "timeline.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "message"), [("a.png", "no timeline"), ("a.gif", ".png")])
def test_a_picture_that_cannot_be_drawn_is_named(predict, clips, name, message):
    assert message in str(predict("clips", "--picture", name).exception)


@pytest.mark.parametrize("output_format", ["table", "json", "csv"])
def test_adaptation_and_a_synthetic_model_are_marked(predict, clips, output_format):
    plain, adapted = (predict("clips", "--format", output_format, *f) for f in ([], ["--adapt"]))
    assert "trained on synthetic audio" in plain.stdout
    assert "unlabelled test audio" in adapted.stdout
    assert "unlabelled test audio" not in plain.stdout


def test_adaptation_keeps_the_one_emotion_of_a_speaker_among_bad_files(model, tmp_path):
    for take in range(6):
        write_wav(tmp_path / f"{take}.wav", speak("anger", "new", take))
    write_wav(tmp_path / "1.wav", np.zeros(RATE))
    (tmp_path / "2.wav").write_text("not audio")
    labels = [prediction.label for prediction in model.predict(tmp_path, adapt=True)]
    assert labels == ["anger", "no speech", None, "anger", "anger", "anger"]


def test_paths_and_labels_stay_text_in_a_spreadsheet(predict, clips):
    names = [f"{start}1{middle}.wav" for start, middle in product("=+@", ["", ',"2'])]
    for name in names:
        shutil.copy(clips / "sadness.wav", name)
    rows = csv.DictReader(io.StringIO(predict(*names, "--format", "csv").stdout))
    assert [(row["path"], row["label"]) for row in rows] == [(f"'{n}", "'=sad") for n in names]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("output_format", ["table", "json", "csv"])
def test_a_name_that_is_not_unicode_is_escaped(predict, clips, output_format):
    name = os.fsdecode(b"caf\xe9.wav")
    write_wav(clips.parent / name, long_recording()[0][: 32 * RATE])
    result = predict(name, "--format", output_format, "--picture", "a.svg")
    assert result.exit_code == 0
    assert r"caf\udce9.wav" in result.stdout


def start_ser(*words):
    """The real command, which lists its imports on standard error."""
    command = [sys.executable, "-X", "importtime", "-c", "from ser.cli import main; main()"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*command, *map(str, words)], text=True, **pipes)


def imported(log):
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_nothing_heavy():
    printed, log = start_ser("--help").communicate()
    assert "predict" in printed
    assert not imported(log) & {"torch", "pandas", "numpy"}


def test_a_whisper_model_imports_only_what_it_needs(bundle, clips):
    printed, log = start_ser("predict", clips, "--model", bundle).communicate()
    assert "anger.wav" in printed
    assert not imported(log) & {"pandas", "sklearn", "dvc", "opensmile", "matplotlib"}


def test_a_closed_pipe_ends_it_quietly(bundle, clips):
    with start_ser("predict", clips, "--model", bundle) as process:
        process.stdout.close()
        log = process.stderr.read()
    assert [line for line in log.splitlines() if not line.startswith("import time:")] == []
