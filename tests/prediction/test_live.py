"""`model.listen` and `ser predict -` give a file's segments, each as soon as it has ended."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import cycle, pairwise

import av
import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import ser
from ser.audio import RATE, decoding, pipe
from ser.augment import scenes
from ser.bundle.storage import read_bundle, write_bundle
from ser.cli import app
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError
from ser.evaluation.marks import SYNTHETIC
from ser.prediction import live_channels
from ser.prediction.segmenting import Segmenter, utterances
from tests import recordings, stereo
from tests.projects import Project, heed_ctrl_c, only

AROUSAL = {"anger": 4.5, "neutral": 3, "sadness": 1.5}
UNKNOWN_SIZE = b"\xff" * 4


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("live"), ["file,label,speaker,arousal"]
    for speaker in range(4):
        for label, arousal in AROUSAL.items():
            write_wav(folder / f"clips/{speaker}{label}.wav", speak(label, speaker, 0, seconds=1))
            rows.append(f"{speaker}{label}.wav,{label},s{speaker},{arousal + speaker / 9}")
    (folder / "clips/labels.csv").write_text("\n".join(rows))
    corpus = {"name": "custom", "path": folder / "clips", "ratings": ["arousal"]}
    changes = {f"corpus.{name}": value for name, value in corpus.items()} | {"best.copies": 0}
    made, state = read_bundle(Project(folder, only("best") | changes).run().data / "model")
    # A mark of the model's own, which a corpus with ratings cannot earn.
    marked = replace(made, held_out=made.held_out | {"synthetic": True})
    write_bundle(folder / "marked", marked, state, "")
    return folder / "marked"


@pytest.fixture(scope="module")
def model(bundle):
    return ser.load(bundle)


@cache
def sentence(label):
    return speak(label, "new", 1, seconds=1.2)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def talk(rate=RATE):
    """Two sentences as 16-bit samples. The audio ends with the second."""
    both = np.concatenate([silence(0.3), sentence("anger"), silence(0.9), sentence("sadness")])
    return (soxr.resample(both, RATE, rate) * 20000).astype("<i2")


def encoded(samples, container="wav", codec="pcm_s16le", rate=RATE, options=None):
    rows, file = np.atleast_2d(samples), io.BytesIO()
    layout = "mono" if len(rows) == 1 else "stereo"
    with av.open(file, "w", container, container_options=options) as output:
        stream = output.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(rows.T.reshape(1, -1), "s16", layout)
        frame.sample_rate = rate
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def with_size(wav, size):
    at = wav.index(b"data") + 4
    return wav[:at] + size + wav[at + 4 :]


def pieces(whole, sizes):
    at = 0
    for size in cycle(sizes):
        if at >= len(whole):
            return
        yield whole[at : at + size]
        at += size


def cut(chunks):
    segmenter = Segmenter()
    return [each for chunk in chunks for each in segmenter.push(chunk)] + segmenter.finish()


def predict(bundle, data, *options):
    return CliRunner().invoke(app, ["predict", "-", "--model", str(bundle), *options], input=data)


def piped(data):
    lost = []
    stretches = pipe.stretches(pipe.Pipe(io.BytesIO(data)), lost)
    return np.concatenate(list(decoding.live(stretches, "", None))), lost


SIZES = st.lists(st.sampled_from([0, 1, 160, 511, 512, 513]) | st.integers(0, 70_000), max_size=5)
SOUNDS = st.sampled_from([*AROUSAL, "beep", "noise"]) | st.floats(0.05, 1.5)


@settings(max_examples=15)
@given(st.lists(SOUNDS, min_size=2, max_size=8), SIZES, st.integers(100, 9000))
def test_the_chunk_sizes_change_no_utterance(sounds, sizes, last_size):
    random = np.random.default_rng(0)
    made = {
        "beep": scenes.beep_before(sentence("anger"), random)[: RATE // 2],
        "noise": random.normal(0, 0.05, RATE),
    } | {label: sentence(label) for label in AROUSAL}
    parts = [made[sound] if sound in made else silence(sound) for sound in sounds]
    audio = np.concatenate([sentence("neutral"), *parts])
    audio = (audio + random.normal(0, 1e-3, len(audio))).astype(np.float32)
    of_file = list(utterances(iter([audio]), "", timeline=True))
    assert of_file
    for live, own in zip(cut(pieces(audio, [*sizes, last_size])), of_file, strict=True):
        assert live.span == own.span
        np.testing.assert_array_equal(live.signal, own.signal)
        np.testing.assert_array_equal(live.kept, own.kept)
    assert all(one.span.end <= other.span.start for one, other in pairwise(of_file))


@settings(max_examples=5)
@given(st.sampled_from([8000, RATE, 44100]), SIZES, st.integers(100, 9000))
def test_bytes_cut_anywhere_get_the_segments_of_their_file(model, rate, sizes, last_size):
    of_file = model.predict(encoded(talk(rate), rate=rate), timeline=True).segments
    assert len(of_file) == 2
    assert of_file[0].ratings["arousal"] > of_file[1].ratings["arousal"]
    assert list(model.listen(pieces(talk(rate).tobytes(), [*sizes, last_size]), rate)) == of_file


def test_chunks_may_be_of_any_kind(model):
    import torch

    samples, classes = talk(), ["anger", "sadness"]
    forms = [
        lambda chunk: chunk / 2**15,
        lambda chunk: chunk.astype("i4")[:, None] << 16,
        lambda chunk: torch.tensor(chunk[None] / 2**15),
        np.ndarray.tolist,
        memoryview,
        bytearray,
    ]
    chunks = [form(own) for form, own in zip(cycle(forms), pieces(samples, [1, 0, 7, 3001, 90]))]
    of_file = model.predict(samples, RATE, timeline=True, classes=classes).segments
    assert [segment.label for segment in of_file] == classes
    assert list(model.listen(chunks, sample_rate=RATE, classes=classes)) == of_file
    assert list(model.listen(samples, RATE, classes=classes)) == of_file
    assert list(model.listen([], RATE)) == list(model.listen([b"\1", b"\2"], RATE)) == []


def test_a_segment_comes_half_a_second_of_audio_after_its_speech(model):
    chunks = pieces(talk(), [160])
    first = next(model.listen(chunks, RATE))
    heard = (len(talk()) - sum(map(len, chunks))) / RATE
    assert (first.start, first.end) == pytest.approx((0.3, 1.5), abs=0.15)
    assert heard < 1.5 + 0.5


def test_streams_share_threads_and_go_on_after_a_bad_chunk(model):
    streams, found = [model.live(RATE) for _ in range(2)], [[], []]
    with ThreadPoolExecutor(2) as pool:
        for chunk in pieces(talk(), [4000]):
            with pytest.raises(SerError, match="NaN"):
                streams[0].feed(np.r_[np.ones(2 * decoding.BLOCK), np.nan])
            fed = [pool.submit(stream.feed, chunk) for stream in streams]
            found = [own + new.result() for own, new in zip(found, fed, strict=True)]
    assert found[0] + streams[0].close() == found[1] + streams[1].close() != []
    assert (streams[0].close(), streams[0].marks[0]) == ([], SYNTHETIC)
    with pytest.raises(SerError, match="closed"):
        streams[0].feed(b"")


@pytest.mark.parametrize(
    ("chunks", "rate", "message"),
    [
        ([b""], None, "no sample rate"),
        ([b""], "16000", "Give a number"),
        ([b""], 16, "sample rate of 16 Hz"),
        ("call.wav", RATE, "not a series of chunks"),
        ([None], RATE, "type NoneType"),
        ([["a"]], RATE, "type <U1"),
        ([[1e60]], RATE, "absurdly large"),
        ([np.zeros((320, 2))], RATE, "several channels"),
        (np.zeros((2, 320)), RATE, "several channels"),
        ([b"RI", b"FF0000WAVE"], RATE, "starts as an audio file"),
    ],
)
def test_bad_live_audio_is_refused(model, chunks, rate, message):
    with pytest.raises(SerError, match=message):
        list(model.listen(chunks, rate))


def test_speech_without_a_pause_is_cut_before_it_ends():
    segmenter = Segmenter()
    ended = segmenter.push(np.tile(sentence("neutral"), 12))
    spans = [each.span for each in ended + segmenter.finish()]
    assert ended
    assert all(2 <= span.voiced + 0.02 <= 10 for span in spans)
    assert all(one.end == other.start for one, other in pairwise(spans))
    assert (spans[0].start, spans[-1].end) == pytest.approx((0, 14.4), abs=0.15)


@pytest.mark.parametrize("sound", [lambda: silence(1.2), lambda: sentence("neutral")])
def test_only_the_last_seconds_are_held(sound):
    segmenter, chunk = Segmenter(), np.tile(sound(), 5)
    segmenter.push(chunk)
    tracemalloc.start()
    for _ in range(8):
        segmenter.push(chunk)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 25 * RATE * chunk.itemsize


def test_real_sentences_are_found_between_other_sounds(real_corpus):
    random, parts, middles = np.random.default_rng(0), [], []
    for file in sorted(real_corpus("emodb").rglob("*a02[WNF]a.*"))[:6]:
        clip = recordings.read(file)
        scene = scenes.beep_before(clip, random)
        parts += [scene, silence(0.6)]
        middles.append((sum(map(len, parts)) - len(clip) / 2) / RATE - 0.6)
    spans = [each.span for each in cut([np.concatenate(parts).astype(np.float32)])]
    assert [(span.start + span.end) / 2 for span in spans] == pytest.approx(middles, abs=0.15)


@pytest.mark.parametrize(
    ("container", "codec", "rate", "options", "early"),
    [
        ("wav", "pcm_s16le", RATE, None, 0.02),
        ("wav", "pcm_mulaw", 8000, None, 0.1),
        ("wav", "pcm_s24le", 48000, None, 0.03),
        ("ogg", "libopus", 48000, {"page_duration": "20000"}, 0.1),
        ("flac", "flac", RATE, None, 1),
    ],
)
def test_a_pipe_gives_a_files_samples_from_its_first_bytes_on(
    container, codec, rate, options, early
):
    data = encoded(np.stack([talk(rate), talk(rate) // 2]), container, codec, rate, options)
    reader, writer = os.pipe()
    with ThreadPoolExecutor(1) as pool, io.FileIO(reader) as file, io.FileIO(writer, "w") as out:
        blocks = decoding.live(pipe.stretches(pipe.Pipe(file), []), "", None)
        first, given = pool.submit(next, blocks), round(early * len(data))
        out.write(data[:given])
        try:
            first.result(timeout=60)
        finally:
            pool.submit(lambda: (out.write(data[given:]), out.close()))
        samples = np.concatenate([first.result(), *blocks])
    np.testing.assert_array_equal(samples, recordings.read(io.BytesIO(data)))


@pytest.mark.parametrize(
    ("change", "copies", "loss"),
    [
        (lambda wav: with_size(wav, UNKNOWN_SIZE), 1, None),
        (lambda wav: with_size(wav, bytes(4)), 1, None),
        (lambda wav: wav + b"LIST\xa0\0\0\0" + b"~" * 160 + wav, 2, None),
        (lambda wav: with_size(wav, b"\0\4\0\0"), 1, "more sound than its header"),
        (lambda wav: with_size(wav, b"\0\0\4\0") + b"\1", 1, "cut off"),
    ],
)
def test_a_piped_wav_is_read_whole_whatever_its_header_says(change, copies, loss):
    samples, lost = piped(change(encoded(talk())))
    np.testing.assert_array_equal(samples, np.tile(talk(), copies) / 2**15)
    assert [loss in each.kind for each in lost] == ([True] if loss else [])


def test_each_format_prints_the_segments_of_the_file_and_the_marks(bundle, model):
    wav = encoded(talk())
    of_file = model.predict(wav, timeline=True).segments
    lines = map(json.loads, predict(bundle, wav, "--format", "json").stdout.splitlines())
    for line, segment in zip(lines, of_file, strict=True):
        assert line.pop("marks")[0] == SYNTHETIC
        assert line == json.loads(json.dumps(segment.as_json()))
    rows = list(csv.DictReader(io.StringIO(predict(bundle, wav, "--format", "csv").stdout)))
    assert [(row["label"], float(row["end"])) for row in rows] == [
        (s.label, s.end) for s in of_file
    ]
    assert SYNTHETIC in rows[0]["marks"]
    _, note, *table = predict(bundle, wav).stdout.splitlines()
    assert note == f"Note: {SYNTHETIC}."
    labels = [line.split()[0] for line in table if not line.startswith("Note")]
    assert labels == [segment.label for segment in of_file]
    assert "no speech" in predict(bundle, encoded(talk()[:100])).stdout


@pytest.mark.parametrize(("mode", "wait"), [("auto", 0), ("auto", 3), ("split", 0)])
def test_a_piped_call_has_the_turns_of_its_file(bundle, model, monkeypatch, mode, wait):
    monkeypatch.setattr(live_channels, "KEPT_SECONDS", 3)
    tracks = np.pad(stereo.call()[:, : round(4.2 * RATE)], ((0, 0), (wait * RATE, 0)))
    wav = encoded((tracks * 20000).astype("<i2"))
    printed = predict(bundle, wav, "--format=json", f"--channels={mode}").stdout
    live, of_file = list(map(json.loads, printed.splitlines())), model.predict(wav).segments
    assert [(s["channel"], s["label"]) for s in live] == [(1, "anger"), (2, "sadness")]
    for line, own in zip(live, of_file, strict=True):
        assert (line["start"], line["end"]) == pytest.approx((own.start, own.end), abs=0.1)


def test_one_sound_in_two_channels_is_mixed_as_its_file_is(bundle, model):
    wav = encoded(np.stack([talk(), talk() // 3 * 2]))
    mixed = predict(bundle, wav, "--format=json")
    assert "--channels split" in mixed.stderr
    live = [json.loads(line)["probabilities"] for line in mixed.stdout.splitlines()]
    assert live == [s.probabilities for s in model.predict(wav, timeline=True).segments]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (lambda: b"", [], "is empty"),
        (lambda: b"not audio\n" * 9, [], "cannot be decoded"),
        (lambda: encoded(talk())[:30], [], "cannot be decoded"),
        (lambda: encoded(np.tile(talk(), 3), "mp4", "alac"), [], "a format that streams"),
        (lambda: b"", ["call.wav"], "no other recording"),
        (lambda: b"", ["--adapt"], "--adapt does not work"),
        (lambda: b"", ["--format", "vtt"], "--format vtt does not work"),
    ],
)
def test_what_cannot_be_streamed_is_refused(bundle, data, options, message):
    result = predict(bundle, data(), *options)
    assert isinstance(result.exception, SerError)
    assert message in str(result.exception)
    assert not result.stdout


def test_a_terminal_is_not_waited_for(bundle, monkeypatch):
    one, other = os.openpty()
    with io.FileIO(one), io.TextIOWrapper(io.FileIO(other)) as terminal:
        monkeypatch.setattr(sys, "stdin", terminal)
        with pytest.raises(SerError, match="from a pipe"):
            app(["predict", "-", "--model", str(bundle)], standalone_mode=False)


def test_segments_are_printed_while_the_pipe_is_open_and_ctrl_c_ends_it(bundle):
    command = [sys.executable, "-m", "ser", "predict", "-", "--model", bundle, "--format", "json"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process = subprocess.Popen(command, bufsize=0, preexec_fn=heed_ctrl_c, **pipes)
    with process, ThreadPoolExecutor(1) as pool:
        try:
            process.stdin.write(with_size(encoded(talk()[: round(2.05 * RATE)]), UNKNOWN_SIZE))
            assert json.loads(pool.submit(process.stdout.readline).result(120))["label"] == "anger"
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()
