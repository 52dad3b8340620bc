"""Reading TextGrid, ELAN and Audacity files."""

import codecs
import struct

import pytest

from ser.errors import SerError
from ser.metadata import annotations
from ser.metadata.annotations import read_tiers
from tests.annotation_files import eaf, textgrid

INTERVALS = [(5e-05, 1, "Ärger"), (1.5, 2.25, 'he said "no!" in item [2]'), (2.25, 3, "sad")]
ENCODINGS = {
    "utf-8": b"",
    "utf-8-sig": b"",
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf_16_be": b"",
    "latin-1": b"",
}


@pytest.fixture
def read(tmp_path, capfd):
    def read(name, content, recording=""):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return {tier.name: tier for tier in read_tiers(tmp_path / name, recording)}

    yield read
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("short", [False, True])
@pytest.mark.parametrize(("encoding", "mark"), ENCODINGS.items())
def test_a_textgrid_reads_alike_in_every_form(read, short, encoding, mark):
    text = textgrid({"émotion": INTERVALS, "peaks": [(0.5, "H*")], "none": []}, short=short)
    tiers = read("a.TextGrid", mark + text.replace("\n", "\r\n").strip().encode(encoding))
    assert list(tiers) == ["émotion", "peaks", "none"]
    assert tiers["émotion"].intervals == INTERVALS
    assert (tiers["peaks"].intervals, tiers["peaks"].points) == ([], [(0.5, 0.5, "H*")])


def test_a_time_before_zero_keeps_its_sign(read):
    assert read("a.TextGrid", textgrid({"t": [(-0.5, 1, "x")]}))["t"].intervals == [(-0.5, 1, "x")]


def test_a_binary_textgrid_is_read(read):
    data = b"ooBinaryFile\x08TextGrid" + struct.pack(">dd?i", 0, 3, True, 1)
    data += b"\x0cIntervalTier\0\1t" + struct.pack(">ddidd", 0, 3, 1, 0, 3) + b"\0\3sad"
    assert read("a.TextGrid", data)["t"].intervals == [(0, 3, "sad")]


@pytest.mark.parametrize("short", [False, True])
def test_a_textgrid_that_is_cut_short_anywhere_is_refused(read, short):
    text = textgrid({"one": INTERVALS, "two": INTERVALS}, short=short).strip()
    for length in range(0, len(text), 7):
        with pytest.raises(SerError, match=r"a\.TextGrid is cut short"):
            read("a.TextGrid", text[:length])


def test_dependent_tiers_take_their_parents_times_and_participant(read):
    tiers = read(
        "a.eaf",
        eaf(
            ({"TIER_ID": "turn", "PARTICIPANT": "Ann"}, [(1000, 4000, "so be it")]),
            (
                {"TIER_ID": "words", "PARENT_REF": "turn"},
                [(1000, "x", "so"), ("x", "y", "be"), ("y", 4000, "it")],
            ),
            ({"TIER_ID": "feeling", "PARENT_REF": "turn"}, [("a1", "calm & <sad>")]),
            ({"TIER_ID": "halves", "PARENT_REF": "words"}, [("a3", "b"), ("a3", "e")]),
        ),
    )
    assert tiers["feeling"].intervals == [(1, 4, "calm & <sad>")]
    assert tiers["words"].intervals == [(1, 2, "so"), (2, 3, "be"), (3, 4, "it")]
    assert tiers["halves"].intervals == [(2, 2.5, "b"), (2.5, 3, "e")]
    assert {tier.participant for tier in tiers.values()} == {"Ann"}
    assert [name for name, tier in tiers.items() if tier.is_estimated] == ["words", "halves"]


@pytest.mark.parametrize(("recording", "start"), [("my call.wav", 1.25), ("my call.mp4", 8)])
def test_each_linked_recording_has_its_own_time_origin(read, recording, start):
    header = "".join(
        f'<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/my%20call.{suffix}" TIME_ORIGIN="{origin}"/>'
        for suffix, origin in (("mp4", 7000), ("wav", 250))
    )
    text = eaf(({"TIER_ID": "t"}, [(1000, 2000, "sad")]), header=header)
    assert read("a.eaf", text, recording)["t"].intervals == [(start, start + 1, "sad")]


def test_entities_are_refused_and_linked_files_stay_closed(read, tmp_path):
    (other := tmp_path / "other.ecv").write_text("not even XML")
    link = f'<EXTERNAL_REF EXT_REF_ID="e" TYPE="ecv" VALUE="{other.as_uri()}"/>'
    link += '<CONTROLLED_VOCABULARY CV_ID="v" EXT_REF="e"/>'
    text = eaf(({"TIER_ID": "t"}, [(0, 1000, "sad")]), footer=link)
    assert read("a.eaf", text)["t"].intervals == [(0, 1, "sad")]
    bomb = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(9)) + '<!ENTITY e9 "x">'
    for entities in (f'<!ENTITY e0 SYSTEM "{other.as_uri()}">', bomb):
        hostile = text.replace("\n", f"\n<!DOCTYPE x [{entities}]>", 1).replace("sad", "&e0;")
        for data in (hostile, hostile.replace("UTF-8", "UTF-16").encode("utf-16")):
            with pytest.raises(SerError, match="has a DOCTYPE"):
                read("a.eaf", data)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<html/>",
        eaf(({"TIER_ID": "t"}, [(0, 1000, "sad")]))[:-40],
        eaf(({"TIER_ID": "t"}, [("a9", "no such parent")])),
        eaf(({"TIER_ID": "t"}, [("a2", "each"), ("a1", "other")])),
    ],
)
def test_a_damaged_elan_file_is_named(read, text):
    with pytest.raises(SerError, match=r"a\.eaf is damaged"):
        read("a.eaf", text)


def test_a_huge_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(annotations, "MAX_MEGABYTES", 0.0001)
    with pytest.raises(SerError, match="too large"):
        read("a.TextGrid", textgrid({"t": INTERVALS}))


def test_audacity_labels_with_frequencies_points_and_decimal_commas(read):
    text = "\ufeff0,5\t1,25\tÄrger\r\n\\\t80,0\t-1,0\r\n\r\n2\t2\tcough\r\n2.5\t3\r\n3\t4\ta\tb"
    [tier] = read("a.txt", text).values()
    assert tier.intervals == [(0.5, 1.25, "Ärger"), (3, 4, "a b")]
    assert tier.points == [(2, 2, "cough")]
    assert read("a.txt", "start\tend\tlabel\n5e-1\t1\tsad")["Audacity"].intervals[0].start == 0.5
    for line, text in ((2, "0\t1\tsad\n2\t1\tcalm"), (1, "n/a\t1\tsad\n1\t2\tcalm")):
        with pytest.raises(SerError, match=f"Line {line} of"):
            read("a.txt", text)


@pytest.mark.parametrize("text", ["", "Hello there.\n", "0 46797 She had it.\n", b"\xff\x81\0\1"])
def test_a_transcript_is_no_label_file(read, text):
    assert read("a.txt", text) == {}
