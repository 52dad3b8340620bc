"""Conversations: channels apart, the user's own segments, summaries, adapting and the picture."""

import io
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from typer.testing import CliRunner

import ser
from ser.audio import RATE
from ser.cli import app
from ser.errors import SerError
from ser.prediction.picture import check_picture, draw_timelines
from ser.prediction.results import NO_SPEECH, Vocabulary
from tests import recordings
from tests.prediction.test_batch import bundle  # noqa: F401 (a model of classes and a rating)
from tests.stereo import LABELS, SECONDS, TURNS, call, late, sides

NAMES = {1: "caller", 2: "agent"}
SPOKEN = [(start, end, NAMES[channel]) for start, end, channel in TURNS]


@pytest.fixture(scope="module")
def model(bundle):  # noqa: F811
    return ser.load(bundle)


@pytest.fixture(scope="module")
def labelled(model):
    return model.predict(call(), RATE)


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("call.wav", call().T, RATE, "FLOAT")
    return lambda *words: CliRunner().invoke(app, [*words, "--model", str(model.folder)])


def test_each_turn_of_a_call_is_on_its_channel_with_its_label(labelled):
    found = [(s.start, s.end, s.channel) for s in labelled.segments]
    assert np.array(found) == pytest.approx(np.array(TURNS), abs=0.25)
    assert [s.label for s in labelled.segments] == [LABELS[channel] for *_, channel in TURNS]
    assert any("hold different speakers" in mark for mark in labelled.marks)
    assert (labelled.duration, labelled.speech) == (SECONDS, (found[0][0], found[-1][1]))


def test_a_summary_is_the_mean_of_its_channel_by_duration(labelled):
    assert [summary.channel for summary in labelled.summaries] == [1, 2]
    for summary in labelled.summaries:
        own = [s for s in labelled.segments if s.channel == summary.channel]
        seconds = [s.end - s.start for s in own]
        arousal = np.average([s.ratings["arousal"] for s in own], weights=seconds)
        assert (summary.seconds, summary.ratings["arousal"]) == pytest.approx(
            (sum(seconds), arousal)
        )
        assert summary.shares[summary.label] == 1 and summary.label == LABELS[summary.channel]


def test_a_pipe_is_split_as_an_array_is(model, labelled):
    soundfile.write(file := io.BytesIO(), call().T, RATE, "FLOAT", format="WAV")
    unseekable = type("Pipe", (), {"read": io.BytesIO(file.getvalue()).read})
    assert model.predict(unseekable()) == labelled


def test_one_sound_is_labelled_as_its_mix_and_so_is_a_call_if_asked(model):
    voice = sides()[0, : 3 * RATE]
    one_sound = np.stack([voice, -0.5 * late(voice, 0.002)])
    for tracks, channels in [(one_sound, "auto"), (call()[:, : 4 * RATE], "mix")]:
        mixed = model.predict(recordings.from_array(tracks, RATE), RATE)
        found = model.predict(tracks, RATE, channels=channels)
        assert replace(found, marks=mixed.marks) == mixed
        assert any("mixed" in mark for mark in found.marks) == (channels == "auto")


def test_an_echo_alone_makes_no_turn_on_a_channel_that_is_split(model):
    voice = sides()[0, : 3 * RATE]
    found = model.predict(np.stack([voice, late(voice, 0.2) / 10]), RATE, channels="split")
    assert [(s.channel, s.label) for s in found.summaries] == [(1, "anger"), (2, NO_SPEECH)]


def test_own_segments_are_labelled_as_clips_whatever_their_order_and_length(model):
    signal = np.r_[sides()[0, : 3 * RATE], np.zeros(30 * RATE), sides()[1, : 4 * RATE]]
    given = [(34, 99), (50, 51), (0.25, 2.5), (1, 1.02), (1, 1), (10, 12), (0, 37)]
    found = model.predict(signal, RATE, segments=given)
    long, clip, *silent, last = found.segments
    assert [(s.start, s.end) for s in found.segments] == sorted([(34, 37), *given[2:]])
    assert clip.probabilities == model.predict(signal[4000:40_000], RATE).probabilities
    assert long.probabilities == model.predict(signal, RATE).probabilities
    assert [s.label for s in (*silent, last)] == [NO_SPEECH] * 3 + ["sadness"]
    assert any("1 later segment(s) are left out" in mark for mark in found.marks)
    assert not found.summaries


def test_a_diarisers_speakers_are_each_taken_from_their_own_channel(model):
    """The last segment is the agent's, though the caller is louder in it."""
    found = model.predict(call(), RATE, segments=[*SPOKEN, (5.0, 6.3, "agent")])
    assert {(s.speaker, s.channel, s.label) for s in found.segments} == {
        (NAMES[channel], channel, label) for channel, label in LABELS.items()
    }
    assert [summary.name for summary in found.summaries] == [
        "caller, channel 1",
        "agent, channel 2",
    ]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (2, {"channels": "both"}, "auto, split, mix"),
        (2, {"segments": [(0, 1, None, 3)]}, "no channel 3: it has 2"),
        (1, {"segments": [(0, 1, None, 2)]}, "no channel 2: it has 1"),
        (1, {"segments": [(500, 2000)]}, "before its first segment starts"),
        (1, {"segments": (0, 1)}, "cannot be read from 0"),
    ],
)
def test_a_fault_is_named(model, rows, options, message):
    with pytest.raises(SerError, match=message):
        model.predict(call()[:rows], RATE, **options)


def test_a_timeline_can_be_had_of_one_sentence(model):
    clip = sides()[0, : 3 * RATE]
    assert not model.predict(clip, RATE).segments
    assert [s.label for s in model.predict(clip, RATE, timeline=True).segments] == ["anger"]


def test_each_speaker_of_each_file_is_adapted_alone(model, tmp_path):
    """`s` is another person in the second file."""
    rows = [(f"{channel}.wav", start, end, "s") for start, end, channel in TURNS]
    table = pd.DataFrame([*rows, ("1.wav", 0.8, 2, "t")], columns=["file", "start", "end", "spk"])
    for channel, side in enumerate(sides(), 1):
        soundfile.write(tmp_path / f"{channel}.wav", side, RATE, "FLOAT")
    found = model.predict(tmp_path, segments=table, adapt=True)[0].segments
    clips = [
        sides()[0, round(a * RATE) : round(b * RATE)] for a, b, channel in TURNS if channel == 1
    ]
    together, alone = model.predict(clips, RATE, adapt=True), model.predict(clips, RATE)
    chances = [np.log(list(s.probabilities.values())) for s in (found[0], together[0], alone[0])]
    assert chances[0] == pytest.approx(chances[1]) != chances[2]


def test_the_commands_take_segments_and_name_a_recording_without_any(run):
    os.link("call.wav", "other.wav")
    turns = [f"call.wav;{start};{end};{name}" for start, end, name in SPOKEN[:2]]
    Path("turns.csv").write_text("\n".join(["file;start;end;side", *turns, "gone.wav;0;1;x"]))
    options = ["--segments", "turns.csv", "--column", "speaker=side"]
    done = run("predict", "call.wav", "other.wav", "--format=json", *options, "--picture=a.svg")
    (entry,) = json.loads(done.stdout)
    assert [(s["speaker"], s["channel"]) for s in entry["summaries"]] == [
        ("caller", 1),
        ("agent", 2),
    ]
    assert done.exit_code and "other.wav has no segments in turns.csv" in done.stderr
    assert all(text in Path("a.svg").read_text() for text in ("agent, channel 2", "arousal"))
    run("embed", "call.wav", "--out=vectors.parquet", *options, "--channels=MIX")
    table = pd.read_parquet("vectors.parquet")
    assert table["speaker"].tolist() == ["caller", "agent"] and table["channel"].isna().all()


def test_ratings_alone_are_drawn(labelled, tmp_path):
    rated = [replace(s, label=None, probabilities={}) for s in labelled.segments]
    lone = replace(labelled, segments=rated, summaries=[])
    draw_timelines([lone], Vocabulary([], ["arousal"]), tmp_path / "a.svg")
    assert "90% interval" in (tmp_path / "a.svg").read_text()
    check_picture(tmp_path / "a.svg")
    (tmp_path / "a.svg").write_text("<svg>A logo</svg>")
    with pytest.raises(SerError, match="did not draw it"):
        check_picture(tmp_path / "a.svg")
