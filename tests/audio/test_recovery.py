"""What a player plays is read, with a note of any loss and at the player's times."""

import io
import re
import struct
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
import soundfile

from ser.core.files import file_digest
from ser.errors import SerError
from ser.ingestion import clips
from tests import recordings
from tests.audio.test_decoding import encoded, heard, noise, saved, tone

RATE = 16_000
ID3 = b"ID3\3\0\0\0\0\x40\0" + np.random.default_rng(1).bytes(8192)
APE = np.random.default_rng(2).bytes(5000) + b"APETAGEX" + struct.pack("<4I8x", 2000, 5032, 1, 0)
LYRICS = b"LYRICSBEGIN" + b"la " * 200 + b"000611LYRICS200" + b"TAG".ljust(128)


def as_bytes(signal, rate=RATE, kind="WAV", **options):
    return saved(io.BytesIO(), signal, rate, format=kind, **options).getvalue()


def with_length(wav, size):
    return b"RIFF" + struct.pack("<I", size + 36) + wav[8:40] + struct.pack("<I", size) + wav[44:]


@pytest.fixture
def hear(tmp_path):
    def hear(data):
        (tmp_path / "a").write_bytes(data)
        return heard(tmp_path / "a")

    return hear


def seconds_in(notes):
    return float(re.search(r"([\d.]+) s\b", notes)[1])


def beeps(signal):
    """When each loud stretch starts."""
    loud = np.flatnonzero(np.abs(signal) > 0.3)
    return (loud[np.diff(loud, prepend=-RATE) > RATE // 4] / RATE).tolist()


def film(path, codec="aac", move=lambda time: time, picture=9, spoil=(0, 0), origin=0, **options):
    """4 s of sound with beeps at 0.5 and 3 s. `move` gives each packet its time, or None."""
    sound = noise(4 * 48_000) / 20
    sound[24_000:28_800] = sound[144_000:148_800] = tone(48_000, 0.1)
    with av.open(path, "w", options=options) as file:
        track = file.add_stream(codec, rate=48_000, layout="mono")
        video = file.add_stream("mpeg4", rate=4, width=16, height=16) if picture else None
        frame = av.AudioFrame.from_ndarray(sound.astype("f4")[None], "flt", "mono")
        frame.sample_rate, frame.pts = 48_000, 0
        packets = []
        for packet in [*track.encode(frame), *track.encode(None)]:
            time = float(packet.pts * packet.time_base)
            if spoil[0] < time < spoil[1]:
                packet.update(b"\xff" * packet.size)
            if move(time) is not None:
                packet.pts = packet.dts = round((origin + move(time)) / packet.time_base)
                packets.append(packet)
        for count in range(4 * picture):
            image = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), "u1"))
            image.pts, image.time_base = 4 * origin + count, Fraction(1, 4)
            packets += video.encode(image)
        file.mux(sorted(packets, key=lambda packet: float(packet.pts * packet.time_base)))
    return path


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.wav", "pcm_s24le", None),
        ("a.wav", "pcm_s16le", {"rf64": "always"}),
        ("a.wav", "adpcm_ima_wav", None),
        *((f"a.{suffix}", "pcm_s16be", None) for suffix in ("aiff", "au", "caf")),
        ("a.w64", "pcm_s16le", None),
        ("a.flac", "flac", None),
        ("a.mp3", "mp3", None),
        ("a.webm", "libopus", None),
        ("a.m4a", "aac", {"movflags": "faststart"}),
    ],
)
def test_a_cut_off_file_is_read_unless_mostly_lost(tmp_path, hear, name, codec, options):
    whole = recordings.read(path := encoded(tmp_path / name, codec, seconds=3, options=options))
    data = path.read_bytes()
    signal, notes = hear(data[: len(data) * 4 // 5])
    assert len(signal) > 2 * RATE
    assert np.array_equal(signal[: 2 * RATE], whole[: 2 * RATE])
    assert "cut off" in notes
    missing = sum(map(float, re.findall(r"([\d.]+) s\b", notes)))
    assert missing == pytest.approx(3 - len(signal) / RATE, abs=0.11)
    with pytest.raises(SerError, match=r"cut off: only .* of about (2\.9|3\.0)"):
        hear(data[: len(data) // 3])


def test_a_flac_excerpt_that_kept_the_length_of_its_source(hear):
    data = bytearray(as_bytes(noise(9000), kind="FLAC"))
    data[22:26] = struct.pack(">I", 90_000)
    signal, notes = hear(data)
    assert np.array_equal(signal, noise(9000))
    assert "claims more" in notes


def test_an_ogg_that_lost_its_first_pages_keeps_its_times(tmp_path, hear):
    data = film(tmp_path / "a.opus", "libopus", picture=0).read_bytes()
    signal, notes = hear(data[:500] + bytes(500) + data[1000:])
    assert beeps(signal) == pytest.approx([3], abs=0.02)
    assert seconds_in(notes) == pytest.approx(1, abs=0.02)


def test_a_cut_off_ogg_does_not_say_how_much_is_missing(tmp_path, hear):
    data = encoded(tmp_path / "a.opus", "libopus", seconds=3).read_bytes()
    signal, notes = hear(data[: len(data) * 4 // 5])
    assert len(signal) / RATE == pytest.approx(2, abs=0.1)
    assert "cut off" in notes


@pytest.mark.parametrize(
    ("size", "note"),
    [(2 * 10**9, ""), (2**30 - 1, ""), (1_234_567_890, "claims more"), (2000, "more sound")],
)
def test_a_wrong_length_in_a_wav_loses_nothing(hear, size, note):
    signal, notes = hear(with_length(as_bytes(noise(9000)), size))
    assert np.array_equal(signal, noise(9000))
    assert note in notes if note else not notes


@pytest.mark.parametrize("size", [None, 0, 0xFFFFFF00])
def test_joined_wav_chunks_are_one_recording(hear, size):
    chunks = [as_bytes(chunk, 22_050) for chunk in np.array_split(noise(30_000), 4)]
    signal, notes = hear(b"".join(c if size is None else with_length(c, size) for c in chunks))
    assert np.array_equal(signal, recordings.from_array(noise(30_000), 22_050))
    assert not notes


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "FLAC", "OGG", "MP3"])
def test_joined_files_may_change_rate_and_channels(hear, kind):
    stereo = np.outer(tone(44_100, hertz=880), [1, 1])
    signal, notes = hear(as_bytes(tone(), kind=kind) + as_bytes(stereo, 44_100, kind))
    assert len(signal) / RATE == pytest.approx(2, abs=0.15 if kind == "MP3" else 0.01)
    halves = (signal[4000:12_000], signal[20_000:28_000])
    assert [np.abs(np.fft.rfft(half)).argmax() * 2 for half in halves] == [440, 880]
    assert not notes


def test_joined_mp4s_are_both_read(tmp_path, hear):
    signal, _ = hear(film(tmp_path / "a.m4a", picture=0).read_bytes() * 2)
    assert beeps(signal) == pytest.approx([0.5, 3, 4.5, 7], abs=0.03)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "MP3", "OGG"])
def test_tags_around_the_sound_change_nothing(hear, kind):
    data = as_bytes(tone(), kind=kind)
    clean, _ = hear(data)
    for tagged in (ID3 + data, data + APE, data + LYRICS, ID3 + data + APE + LYRICS):
        signal, notes = hear(tagged)
        assert np.array_equal(signal, clean)
        assert not notes


def test_a_cover_between_joined_mp3s_is_no_damage(hear):
    data = ID3 + as_bytes(tone(), kind="MP3")
    signal, notes = hear(data * 2)
    assert len(signal) / RATE == pytest.approx(2, abs=0.2)
    assert not notes


def test_junk_after_a_wav_is_not_taken_for_sound(hear):
    signal, notes = hear(as_bytes(noise(5000)) + np.random.default_rng(0).bytes(9000))
    assert np.array_equal(signal, noise(5000))
    assert "not look like sound" in notes


def test_a_gsm_wav_with_its_padding_counted_as_sound(hear):
    """As sox writes an odd number of blocks."""
    data = bytearray(as_bytes(tone(8000), 8000, subtype="GSM610"))
    reference, _ = soundfile.read(io.BytesIO(data), frames=8000)
    at = data.index(b"data") + 4
    data[at : at + 4] = struct.pack("<I", 25 * 65 + 1)
    signal, notes = hear(data)
    assert np.allclose(signal, recordings.from_array(reference, 8000), atol=0.01)
    assert not notes


@pytest.mark.parametrize("filler", [b"\0", b"U"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp3", "mp3"), ("a.aac", "aac"), ("a.flac", "flac"), ("a.m4a", "aac"), ("a.ts", "mp2")],
)
def test_damage_shifts_no_later_time(tmp_path, hear, name, codec, filler):
    clean, _ = heard(path := film(tmp_path / name, codec, picture=0))
    data = path.read_bytes()
    at, tenth = len(data) * 4 // 10, len(data) // 10
    signal, notes = hear(data[:at] + filler * tenth + data[at + tenth :])
    assert beeps(signal)[-1] == pytest.approx(beeps(clean)[-1], abs=0.05)
    assert seconds_in(notes) == pytest.approx(0.45, abs=0.15)
    with pytest.raises(SerError, match="damaged or cut off: only"):
        hear(data[: 2 * tenth] + filler * 7 * tenth + data[9 * tenth :])


def test_one_spoiled_frame_is_noted(tmp_path):
    signal, notes = heard(film(tmp_path / "a.mp4", spoil=(1.0, 1.02)))
    assert beeps(signal) == pytest.approx([0.5, 3], abs=0.005)
    assert notes.startswith(f"{tmp_path / 'a.mp4'} is damaged: 0.021 s")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_times_are_the_players(tmp_path, name):
    origin = 5000 * (name == "a.ts")
    signal, notes = heard(film(tmp_path / name, move=lambda time: time + 4, origin=origin))
    assert beeps(signal) == pytest.approx([4.5, 7], abs=0.03)
    assert not notes
    hole = film(tmp_path / name, move=lambda time: None if 1 < time < 2.5 else time, origin=origin)
    signal, notes = heard(hole)
    assert beeps(signal) == pytest.approx([0.5, 3], abs=0.2 if origin else 0.03)
    assert beeps(signal)[1] - beeps(signal)[0] == pytest.approx(2.5, abs=0.01)
    assert seconds_in(notes) == pytest.approx(1.5, abs=0.2)


def test_an_edit_list_hides_the_start(tmp_path):
    signal, notes = heard(film(tmp_path / "a.mp4", move=lambda time: time - 1))
    assert beeps(signal) == pytest.approx([2], abs=0.01)
    assert not notes


def test_sound_that_overlaps_keeps_the_pictures_times(tmp_path):
    squeezed = film(
        tmp_path / "a.mkv", move=lambda time: np.interp(time, [0, 1, 2, 4], [0, 1, 1.7, 3.7])
    )
    signal, notes = heard(squeezed)
    assert beeps(signal) == pytest.approx([0.5, 2.7], abs=0.1)
    assert "overlaps" in notes


@pytest.mark.parametrize("origin", [0, 9000])
def test_a_transport_stream_goes_on_after_its_clock_restarts(tmp_path, hear, origin):
    first = film(tmp_path / "a.ts", picture=6, origin=10).read_bytes()
    signal, _ = hear(first + film(tmp_path / "b.ts", picture=6, origin=origin).read_bytes())
    assert beeps(signal) == pytest.approx([0.5, 3, 6.5, 9], abs=0.06)


@pytest.mark.parametrize("start", [-1, 2])
def test_an_absurd_timestamp_makes_no_hours_of_silence(tmp_path, start):
    path = film(tmp_path / "a.mkv", move=lambda time: time + 36_000 * (time > start))
    signal, notes = heard(path)
    assert len(signal) / RATE == pytest.approx(4, abs=0.1)
    assert "jump" in notes


def test_a_browsers_webm_has_no_length(tmp_path):
    signal, notes = heard(film(tmp_path / "a.webm", "libopus", picture=0, live="1"))
    assert beeps(signal) == pytest.approx([0.5, 3], abs=0.02)
    assert not notes


def test_the_default_track_is_read(tmp_path):
    with av.open(path := tmp_path / "a.mkv", "w") as file:
        tracks = [file.add_stream("flac", rate=RATE, layout="mono") for _ in range(2)]
        tracks[1].disposition = av.stream.Disposition.default
        for track, signal in zip(tracks, (tone(), noise(RATE)), strict=True):
            frame = av.AudioFrame.from_ndarray((signal[None] * 2**15).astype("i2"), "s16", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            file.mux([*track.encode(frame), *track.encode(None)])
    assert np.array_equal(recordings.read(path), noise(RATE))


def measured(path, spans):
    listing = pd.DataFrame(spans, columns=["start", "end"], dtype=float).reset_index(names="id")
    place = {"root": str(path.parent), "path": path.name, "name": path.name}
    return clips.measure(listing.assign(**place, sha256=file_digest(path)))


def test_each_clip_is_told_its_own_loss_also_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    path = film(tmp_path / "a.mp4", spoil=(1, 2))
    spans = [(None, None), (0, 0.9), (0.9, 2.1), (1.5, 4)]
    fresh = measured(path, spans)
    assert fresh["note"][0].startswith("a.mp4 is damaged: 1.00 s")
    assert fresh["note"][1] == fresh["problem"][1] == ""
    assert fresh["problem"][2].startswith("a.mp4 from 0.9 to 2.1 s is damaged or cut off: only")
    assert fresh["note"][3].startswith("a.mp4 from 1.5 to 4 s is damaged: 0.5")
    monkeypatch.setattr(av, "open", None)
    pd.testing.assert_frame_equal(measured(path, spans), fresh)


def test_a_late_start_makes_no_clip_too_long(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_CACHE", str(tmp_path / "cache"))
    path = film(tmp_path / "a.mp4", move=lambda time: time + 400, picture=405)
    found = measured(path, [(None, None), (400, 402)])
    assert found["duration"].tolist() == pytest.approx([4, 2], abs=0.05)
    assert beeps(dict(clips.signals(found))[1]) == pytest.approx([0.5], abs=0.01)
