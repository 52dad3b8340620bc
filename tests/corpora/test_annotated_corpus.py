"""A corpus whose labels stand in annotation files."""

from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from ser.cli import app
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.listing import list_corpus
from tests.annotation_files import eaf, textgrid
from tests.own_folders import Folder

FEELINGS = [(0, 1, "Angry"), (1.5, 2.5, "sad")]
WORDS = [(n / 4, (n + 1) / 4, word) for n, word in enumerate(["yes", "no"] * 5)]
SENTENCES = [(0, 1, "I told you so already."), (1.5, 2.5, "It does not matter now.")]
LABELS = {"a@0-1": "angry", "a@1.5-2.5": "sad"}


class Annotated(Folder):
    def grid(self, name, **tiers):
        return self.write(name, textgrid(tiers))

    def scan(self, **settings):
        self.clips, record = list_corpus(self.root, Source(**settings))
        self.problems, self.notes = record["problems"], "\n".join(record["notes"])
        self.account = "\n".join(record["account"])
        return self

    def refusal(self, **settings):
        with pytest.raises(SerError) as error:
            self.scan(**settings)
        return str(error.value)


@pytest.fixture
def folder(tmp_path):
    return Annotated(tmp_path).record("a.wav")


def test_each_tool_labels_its_recordings_and_gaps_are_no_class(folder):
    folder.record("b.wav", "c.wav", "d.wav", "e.wav").grid("e.TextGrid", emotion=[])
    folder.grid("a.TextGrid", words=WORDS, emotion=[*FEELINGS, (2.5, 2.8, "sil"), (2.8, 3, "?")])
    folder.write("B.eaf", eaf(({"TIER_ID": "Emotion"}, [(500, 2000, "sad")])))
    folder.write("c.txt", "1\t2\tangry", "2\t2\tsad").write("d.txt", "Just a transcript.")
    folder.grid("lost.TextGrid", emotion=FEELINGS).scan()
    assert folder.labels() == LABELS | {"b@0.5-2": "sad", "c@1-2": "angry"}
    assert "label = tier Audacity, Emotion, emotion. Ignored tiers: words" in folder.account
    assert "no labelled interval: d.wav, e.wav" in folder.notes and "1 point" in folder.notes
    assert "no recording: lost.TextGrid" in folder.notes and not folder.problems


def test_rival_tiers_are_listed_and_the_setting_chooses(folder):
    second = [(0, 1, "sad"), (1.5, 2.5, "sad")]
    for names in (("emotion", "second"), ("emotion_1", "emotion_2"), ("emo@rater1", "emo@rater2")):
        folder.grid("a.TextGrid", **dict(zip(names, (FEELINGS, second), strict=True)), w=WORDS)
        message = folder.refusal()
        assert f"{names[0]}: 2 intervals, such as 'Angry', 'sad'" in message
        assert f"{names[1]}: " in message and "corpus.tier" in message and "yes" not in message
        assert folder.scan(tier=names[0].upper()).labels() == LABELS
    assert "w: 10 intervals" in folder.refusal(tier="feelings")


@pytest.mark.parametrize("tiers", [{"w": WORDS}, {"label": SENTENCES}, {"emotion": [(1, "sad")]}])
def test_words_sentences_and_points_do_not_become_classes(folder, tiers):
    assert "No tier looks like classes" in folder.grid("a.TextGrid", **tiers).refusal()


def test_own_classes_are_known_by_repeating_or_by_a_vocabulary(folder):
    folder.write("a.txt", *(f"{n * 0.7}\t{n * 0.7 + 0.7}\t{'ab'[n % 2]}" for n in range(4)))
    assert sorted(folder.scan().labels().values()) == ["a", "a", "b", "b"]
    assert "only because it looks like classes" in folder.notes
    assert "Audacity: 2" in folder.write("a.txt", "0\t1\tfine", "1\t2\tcross").refusal()
    assert len(folder.scan(tier="any").clips) == 2
    kind = '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="k" CONTROLLED_VOCABULARY_REF="v"/>'
    tier = {"TIER_ID": "t", "LINGUISTIC_TYPE_REF": "k"}, [(0, 1000, "fine"), (1000, 2000, "cross")]
    (folder.root / "a.txt").unlink()
    assert len(folder.write("a.eaf", eaf(tier, footer=kind)).scan().clips) == 2


@pytest.mark.parametrize(
    ("name", "tier"),
    [("emotion@{}", None), ("{}-Emotion", None), ("emo ({})", None), ("{}", "A, B"), ("x{}", "x*")],
)
def test_a_tier_for_each_speaker(folder, name, tier):
    folder.grid("a.TextGrid", **{name.format("A"): FEELINGS[:1], name.format("B"): FEELINGS[1:]})
    assert folder.scan(tier=tier).rows("label", "speaker") == [("angry", "A"), ("sad", "B")]


def test_participants_may_talk_at_once(folder):
    tiers = [
        ({"TIER_ID": "Ann", "PARTICIPANT": "Ann"}, [(0, 2000, "I told you so already")]),
        ({"TIER_ID": "Bob", "PARTICIPANT": "Bob"}, [(100, 2100, "It does not matter now")]),
        ({"TIER_ID": "emotion-1", "PARENT_REF": "Ann"}, [("a1", "angry")]),
        ({"TIER_ID": "emotion-2", "PARENT_REF": "Bob"}, [("a2", "sad")]),
    ]
    folder.write("a.eaf", eaf(*tiers)).scan()
    assert folder.rows("label", "speaker") == [("angry", "Ann"), ("sad", "Bob")]


def test_speakers_come_from_a_tier_a_table_a_pattern_or_folders(tmp_path):
    folder = Annotated(tmp_path).record("spk1/a.wav", "spk2/a.wav")
    folder.grid("grids/spk1/a.TextGrid", emotion=FEELINGS[:1])
    folder.grid("grids/spk2/a.TextGrid", emotion=FEELINGS[1:])
    assert folder.scan().rows("label", "speaker") == [("angry", "spk1"), ("sad", "spk2")]
    assert folder.scan(pattern="spk{speaker}/*").rows("speaker") == [("1",), ("2",)]
    folder.write("who.csv", "file,speaker", "spk1/a.wav,ann", "spk2/a.wav,bob")
    folder.grid("grids/spk2/a.TextGrid", emotion=FEELINGS, speaker=[(0, 1.6, "x"), (1.6, 3, "y")])
    assert folder.scan().rows("speaker") == [("ann",), ("x",), ("y",)]


def test_a_file_is_not_given_to_a_namesake_of_its_recording(tmp_path):
    folder = Annotated(tmp_path / "all").record("s1/a.wav", "s2/a.wav", "s2/b.wav")
    folder.grid("s1/a.TextGrid", emotion=FEELINGS).grid("s1/b.TextGrid", emotion=FEELINGS)
    folder.grid("a.TextGrid", emotion=FEELINGS).scan()
    assert set(folder.clips["path"]) == {"s1/a.wav"}
    assert "a.TextGrid could belong to s1/a.wav or s2/a.wav" in folder.problems[0]
    folder.grid("../elsewhere/b.TextGrid", emotion=FEELINGS)
    assert set(folder.scan(labels=str(tmp_path / "elsewhere")).clips["path"]) == {"s2/b.wav"}


def test_ratings_follow_the_labels_though_a_boundary_moved(folder):
    arousal = [(0.1, 0.4, "4"), (0.4, 1, "2,5"), (1.4, 2.5, "1"), (2.6, 3, "5")]
    folder.grid("a.TextGrid", emotion=FEELINGS, Arousal=arousal, v=[(0.2, "1"), (0.8, "-2")])
    assert "corpus.ratings=[arousal,v]" in folder.scan().account
    clips = folder.scan(ratings=("arousal", "valence"), columns={"valence": "v"}).clips
    assert clips["label"].tolist() == ["angry", "sad", ""]
    assert clips["rating_arousal"].tolist() == pytest.approx([3, 1, 5])
    assert clips["rating_valence"].fillna(9).tolist() == [-0.5, 9, 9]
    assert "Arousal: 4 intervals" in folder.refusal(ratings=("dominance",))
    assert "holds ratings" in folder.refusal(tier="arousal")
    folder.grid("a.TextGrid", arousal=[(0, 1, "high"), (1, 2, "3")]).scan(ratings=("arousal",))
    assert "a.TextGrid: the interval from 0 to 1 s has the arousal 'high'" in folder.problems[0]
    assert folder.rows("label", "rating_arousal") == [("", 3)]


def test_a_tiers_code_for_no_answer_is_no_rating(folder):
    arousal = [(0, 0.5, "2"), (0.5, 1, "-99"), (1.5, 2.5, "4,5")]
    folder.grid("a.TextGrid", emotion=FEELINGS, arousal=arousal).scan(ratings=("arousal",))
    assert folder.rows("rating_arousal") == [(2,), (4.5,)] and "-99 in a.TextGrid" in folder.notes


def test_folders_that_may_be_speakers_do_not_outrank_a_tier_of_emotions(tmp_path):
    folder = Annotated(tmp_path).record("anna/a.wav", "bob/b.wav")
    folder.grid("anna/a.TextGrid", emotion=FEELINGS, speaker=[(0, 3, "anna")])
    folder.grid("bob/b.TextGrid", emotion=FEELINGS[1:])
    assert "{speaker}/*" in folder.refusal() and "emotion: 3 intervals" in folder.refusal()
    rows = folder.scan(pattern="{speaker}/*").rows("label", "speaker")
    assert rows == [("angry", "anna"), ("sad", "anna"), ("sad", "bob")]
    assert folder.scan(pattern="{label}/*").labels() == {"a": "anna", "b": "bob"}


def test_tables_and_class_folders_stay_the_labels_until_a_tier_is_named(tmp_path):
    folder = Annotated(tmp_path).record("ill/a.wav", "well/b.wav")
    folder.grid("ill/a.TextGrid", words=WORDS).write("well/b.eaf", "damaged")
    folder.write(".ser-timelines", "as after writing subtitles there")
    assert folder.scan().labels() == {"a": "ill", "b": "well"} and not folder.problems
    assert "come from the folders, and not from annotation files" in folder.notes
    folder.grid("ill/a.TextGrid", emotion=FEELINGS).write("t.csv", "file,label", "a,x", "b,y")
    assert folder.scan().labels() == {"a": "x", "b": "y"} and "come from t.csv" in folder.notes
    assert folder.scan(tier="emotion").labels() == LABELS
    assert "well/b.eaf is damaged" in folder.problems[0]
    assert "unset the other" in folder.refusal(tier="emotion", labels=str(tmp_path / "t.csv"))


def test_init_says_what_was_read_or_what_is_to_be_settled(folder, tmp_path_factory, monkeypatch):
    def init(*words):
        words = ["init", str(tmp_path_factory.mktemp("new")), "--corpus", str(folder.root), *words]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    monkeypatch.setattr("ser.project.creation.repository", Mock())
    folder.grid("a.TextGrid", **{"A-f": FEELINGS[:1], "B-f": FEELINGS[1:]})
    assert "To settle before `dvc repro`: Several tiers" in init()
    assert "label = tier A-f, B-f" in init("-S", "corpus.tier=*-f")


def test_transcripts_change_nothing(folder):
    before = folder.refusal()
    assert folder.write("a.txt", "0 16000 I told you so.").refusal() == before


def test_two_files_for_a_recording_must_agree(folder):
    folder.record("b.wav").grid("b.TextGrid", emotion=FEELINGS).grid("a.TextGrid", emotion=FEELINGS)
    assert len(folder.write("a.txt", "0\t1\tangry", "1.5004\t2.5\tsad").scan().clips) == 4
    folder.write("a.txt", "0\t1\tsad").scan()
    assert folder.problems == ["a.TextGrid and a.txt label a.wav differently. Keep one of them."]
