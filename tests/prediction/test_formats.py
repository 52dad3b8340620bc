"""What ser writes, read back by other libraries and by ser's next training run."""

import csv
import io
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
import webvtt
from praatio.textgrid import openTextgrid
from scipy.io import wavfile

from ser.corpora.settings import Source
from ser.evaluation.marks import ADAPTED, SYNTHETIC
from ser.ingestion.listing import list_corpus
from ser.metadata.annotations import read_tiers
from ser.metadata.segments.tiers import tier_listing
from ser.prediction.output import SUFFIXES, TIMELINES, WRITERS
from ser.prediction.results import Prediction, Segment, Summary, Vocabulary
from tests.own_folders import Folder

ODD = 'a "b" --> <c> & d|e=f\\'
VOCABULARY = Vocabulary([ODD, "sad"], ["arousal"])


def segment(start, end, label, arousal, **more):
    probabilities = {name: 0.75 if name == label else 0.25 for name in VOCABULARY.classes}
    rated = {"ratings": {"arousal": arousal}, "rating_intervals": {"arousal": (-1, 5)}}
    return Segment(start, end, label, probabilities, **rated, **more)


SEGMENTS = [
    segment(0, 1.5, ODD, 4.25, speaker="Zoë <3", channel=1),
    segment(0.5, 2, "sad", -0.5, speaker="bob", channel=2, unfamiliar=True),
    segment(1, 2.5, "sad", 2, speaker="Zoë <3", channel=1),
    Segment(2.5, 3, "no speech", {}, speaker="bob", channel=2),
]
CALL = Prediction("a.wav", "sad", segments=SEGMENTS, marks=[SYNTHETIC, "x -->\ty"], duration=3)
CLIP = Prediction("b.wav", "sad", duration=3, speech=(0.25, 2), marks=[ADAPTED])
CLIP = replace(CLIP, ratings={"arousal": 1.5}, rating_intervals={"arousal": (1, 2)})
SILENCE = Prediction("c.wav", "no speech", duration=3)


def written(output_format, *predictions, vocabulary=VOCABULARY):
    if output_format in TIMELINES:
        return TIMELINES[output_format](*predictions, vocabulary)
    WRITERS[output_format](predictions, vocabulary, text := io.StringIO())
    return text.getvalue()


def test_praatio_reads_a_tier_for_each_lane(tmp_path):
    def tiers(prediction):
        (path := tmp_path / "a.TextGrid").write_text(written("textgrid", prediction), "utf-8")
        grid = openTextgrid(path, includeEmptyIntervals=False, reportingMode="error")
        assert grid.maxTimestamp == 3
        return {tier.name: list(map(tuple, tier.entries)) for tier in grid.tiers}

    assert tiers(CALL) == {
        "emotion@Zoë <3, channel 1": [(0, 1.5, ODD)],
        "arousal@Zoë <3, channel 1": [(0, 1.5, "4.250")],
        "emotion+@Zoë <3, channel 1": [(1, 2.5, "sad")],
        "arousal+@Zoë <3, channel 1": [(1, 2.5, "2.000")],
        "emotion@bob, channel 2": [(0.5, 2, "sad"), (2.5, 3, "no speech")],
        "arousal@bob, channel 2": [(0.5, 2, "-0.500")],
        "unfamiliar@bob, channel 2": [(0.5, 2, "unfamiliar")],
        "ser marks": [(0, 3, f"{SYNTHETIC}; x --> y")],
    }
    assert tiers(CLIP)["emotion"] == [(0.25, 2, "sad")]
    assert tiers(SILENCE) == {"emotion": [(0, 3, "no speech")], "ser marks": []}


def test_webvtt_reads_the_cues_and_their_voices():
    cues = webvtt.from_string(written("vtt", CALL))
    assert [unescape(cue.text).split("\n") for cue in cues] == [
        [ODD, "arousal 4.25 (-1.00 to 5.00)"],
        ["sad", "arousal -0.50 (-1.00 to 5.00)", "unfamiliar"],
        ["sad", "arousal 2.00 (-1.00 to 5.00)"],
        ["no speech"],
    ]
    assert [unescape(cue.voice) for cue in cues[:2]] == ["Zoë <3, channel 1", "bob, channel 2"]
    assert SYNTHETIC in cues.header_comments
    [cue] = webvtt.from_string(written("vtt", replace(CLIP, speech=(59.9996, 3725.5))))
    assert (cue.start, cue.end) == ("00:01:00.000", "01:02:05.500")


def test_audacity_gets_three_cells_on_each_line():
    assert {line.count("\t") for line in written("audacity", CALL).splitlines()} == {2}
    assert written("audacity", CLIP).splitlines() == [
        f"0.000000\t0.000000\tser marks={ADAPTED}",
        "0.250000\t2.000000\tsad | arousal=1.500",
    ]


def test_tables_show_each_party_and_its_summary():
    summary = Summary(2, "bob", 1.5, "sad", {"sad": 0.6}, {"calm": 0.25, "sad": 0.75})
    lines = written("table", replace(CALL, summaries=[summary])).splitlines()
    assert lines[2].endswith("a.wav  0:00:00.5-0:00:02.0  bob, channel 2")
    assert lines[5].endswith("overall for bob, channel 2: 1.5 s of speech, 75% sad, 25% calm")
    call = replace(CALL, segments=[replace(SEGMENTS[1], speaker="=bob")])
    rows = [row[-2:] for row in csv.reader(io.StringIO(written("csv", call, CLIP)))]
    assert rows == [["channel", "speaker"], ["2", "'=bob"], ["", ""]]


@pytest.mark.parametrize("output_format", ["textgrid", "audacity"])
def test_a_timeline_serves_as_segments(tmp_path, output_format):
    text = written(output_format, replace(CALL, segments=SEGMENTS[:3]))
    (path := tmp_path / f"a{SUFFIXES[output_format]}").write_text(text, "utf-8")
    [segments] = tier_listing(read_tiers(path), path).segments.values()
    assert sorted(segments) == [(s.start, s.end, s.speaker, s.channel) for s in SEGMENTS[:3]]


@pytest.mark.parametrize("has_classes", [True, False])
@pytest.mark.parametrize("output_format", ["textgrid", "audacity", "csv"])
def test_what_ser_writes_lists_as_the_same_clips(tmp_path, output_format, has_classes):
    def kept(row):
        return row if has_classes or not row.ratings else replace(row, label=None, probabilities={})

    vocabulary = VOCABULARY if has_classes else Vocabulary([], ["arousal"])
    predictions = [replace(CALL, segments=list(map(kept, SEGMENTS))), kept(CLIP), SILENCE]
    folder = Folder(tmp_path).record("b.wav", "c.wav")
    wavfile.write(tmp_path / "a.wav", 16_000, np.ones((48_000, 2), np.int16))
    if output_format == "csv":
        folder.write("out.csv", written("csv", *predictions, vocabulary=vocabulary))
    else:
        for each in predictions:
            text = written(output_format, each, vocabulary=vocabulary)
            folder.write(each.path.replace(".wav", SUFFIXES[output_format]), text)
    clips, record = list_corpus(tmp_path, Source(ratings=("arousal",)))
    call = clips[clips["path"] == "a.wav"].sort_values("start")
    columns = ["start", "end", "label", "speaker", "channel", "rating_arousal"]
    assert call[columns].to_numpy().tolist() == [
        [s.start, s.end, s.label * has_classes, s.speaker, s.channel, s.ratings["arousal"]]
        for s in SEGMENTS[:3]
    ]
    assert clips["rating_arousal"].tolist()[3:] == [1.5] and not record["problems"]
