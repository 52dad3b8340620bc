import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from ser.audio import decoding, formats
from ser.errors import SerError
from tests import recordings


def tone(rate=16_000, seconds=1.0, hertz=440):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def noise(shape, bits=16):
    """Samples that `bits` hold exactly."""
    top = 2 ** (bits - 1)
    return np.random.default_rng(0).integers(-top // 2, top // 2, shape) / top


def saved(path, signal, rate=16_000, **options):
    soundfile.write(path, signal, rate, **options)
    return path


def encoded(path, codec, container=None, seconds=1.0, picture=0, layout="mono", options=None):
    """A tone in any of FFmpeg's formats, with `picture` seconds of video."""
    with av.open(path, "w", format=container, options=options) as file:
        video = file.add_stream("mpeg4", rate=5, width=32, height=32) if picture else None
        if codec:
            track = file.add_stream(codec, rate=48_000, layout=layout)
            samples = np.repeat(tone(48_000, seconds), av.AudioLayout(layout).nb_channels).astype(
                "f4"
            )
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", layout)
            frame.sample_rate, frame.pts = 48_000, 0
            file.mux([*track.encode(frame), *track.encode(None)])
        if video:
            for _ in range(5 * picture):
                file.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))))
            file.mux(video.encode(None))
    return path


def heard(path):
    """The samples, and the notes as one text."""
    notes = []
    return np.concatenate(list(decoding.stream(path, notes))), " ".join(notes)


def assert_is_the_tone(signal, seconds=1.0):
    assert signal.dtype == np.float32
    assert len(signal) / 16_000 == pytest.approx(seconds, abs=0.1)
    assert np.abs(np.fft.rfft(signal[4000:12000])).argmax() * 2 == 440
    assert signal[4000:12000].std() == pytest.approx(0.5 / np.sqrt(2), rel=0.1)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.wav", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *((f"a.{suffix}", "PCM_16") for suffix in ("flac", "aiff", "w64", "rf64", "caf", "au")),
        ("a.flac", "PCM_24"),
        ("a.nist", "PCM_16"),
    ],
)
def test_lossless_forms_give_the_exact_samples(tmp_path, name, subtype):
    signal = noise(5000, bits=8)
    assert np.array_equal(recordings.read(saved(tmp_path / name, signal, subtype=subtype)), signal)


@pytest.mark.parametrize(
    ("name", "codec", "container", "picture"),
    [
        ("a.mp3", "mp3", None, 0),
        ("a.opus", "libopus", None, 0),
        ("a.m4a", "aac", None, 0),
        ("a.aac", "aac", "adts", 0),
        ("picture outlasts sound.mp4", "aac", None, 3),
        ("a.mkv", "flac", None, 3),
        ("a.avi", "mp3", None, 1),
        ("a.ts", "aac", "mpegts", 1),
        ("a.m2ts", "ac3", "mpegts", 0),
        ("a.vob", "mp2", "vob", 0),
        ("a.3gpp", "aac", "3gp", 0),
        ("a.mp2", "mp2", None, 0),
        ("a.eac3", "eac3", None, 0),
        ("a.tta", "tta", None, 0),
        ("a.wav", "adpcm_ms", None, 0),
        ("a.wav", "pcm_mulaw", None, 0),
        ("with a header.pcm", "pcm_s16le", "wav", 0),
        ("really webm.WAV", "libopus", "webm", 0),
        ("really wav.mp3", "pcm_s16le", "wav", 0),
        ("né: 声 %d?.wav", "pcm_s16le", "wav", 0),
    ],
)
def test_formats_are_read_by_content(tmp_path, name, codec, container, picture):
    path = encoded(tmp_path / name, codec, container, picture=picture)
    assert formats.find(tmp_path) == [path]
    signal, notes = heard(path)
    assert_is_the_tone(signal)
    assert not notes


def test_tags_need_not_be_utf8(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "a.wav", "w", 16_000, 1) as file:
        file.title = "Gruesse"
        file.write(noise(5000))
    path.write_bytes(path.read_bytes().replace(b"Gruesse", "Grüße!!".encode("cp1252")))
    assert np.array_equal(recordings.read(path), noise(5000))


def test_joined_and_padded_mp3s_are_whole(tmp_path):
    part = encoded(path := tmp_path / "a.mp3", "mp3").read_bytes()
    path.write_bytes(part + part + bytes(3000))
    signal, notes = heard(path)
    assert_is_the_tone(signal, seconds=2)
    assert not notes


def test_vorbis_and_surround_sound(tmp_path):
    assert_is_the_tone(recordings.read(saved(tmp_path / "a.ogg", tone())))
    assert_is_the_tone(recordings.read(encoded(tmp_path / "a.m4a", "alac", layout="5.1")))


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 192_000])
def test_resampling_agrees_with_scipy(tmp_path, rate):
    signal = tone(rate) + (0.3 * tone(rate, hertz=10_500) if rate > 16_000 else 0)
    read = recordings.read(saved(tmp_path / "a.wav", signal, rate, subtype="FLOAT"))
    assert len(read) == 16_000
    assert np.abs(read - resample_poly(signal, 16_000, rate))[200:-200].max() < 0.005


@pytest.mark.parametrize("gains", [(1, 1), (0, 1), (1, -1), (0, 0, 0, 1, 0, 0, 0, 0, 0)])
def test_speech_survives_the_downmix(tmp_path, gains):
    signal = noise(5000)
    assert np.array_equal(
        recordings.read(saved(tmp_path / "a.wav", np.outer(signal, gains))), signal
    )


def test_two_voices_on_two_channels_are_averaged(tmp_path):
    channels = noise((5000, 2))
    assert np.array_equal(
        recordings.read(saved(tmp_path / "a.wav", channels)), channels.mean(axis=1)
    )


def test_floats_beyond_one_do_not_wrap(tmp_path):
    signal = 8 * noise(5000)
    assert np.array_equal(
        recordings.read(saved(tmp_path / "a.wav", signal, subtype="FLOAT")), signal
    )


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_streamed_wav_has_no_length_and_is_whole(tmp_path, size):
    path = saved(tmp_path / "a.wav", noise(5001))
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    path.write_bytes(data)
    assert np.array_equal(recordings.read(path), noise(5001))


@pytest.mark.parametrize(("rate", "channels"), [(16_000, 1), (44_100, 2)])
def test_file_stream_and_array_agree_exactly(tmp_path, rate, channels):
    floats = noise((300_001, channels))
    whole = recordings.read(path := saved(tmp_path / "a.flac", floats, rate))
    integers = (floats * 32768).astype(np.int16)
    assert np.array_equal(np.concatenate(list(decoding.stream(path))), whole)
    for array in (floats, floats.T, integers, integers.astype("i4") << 16, integers.tolist()):
        assert np.array_equal(recordings.from_array(array, rate), whole)


def test_segments_are_slices_of_the_whole(tmp_path):
    whole = recordings.read(path := saved(tmp_path / "a.wav", noise(900_000), 22_050))
    spans = [(0, 1), (0.5, 20), (2, 3), (2, 2.5), (33.25, 34), (39, 99), (40, 41), (50, 51)]
    for (start, end), part in zip(spans, decoding.segments(path, spans, []), strict=True):
        assert np.array_equal(part, whole[int(start * 16_000) : int(end * 16_000)])


def test_long_audio_streams_in_bounded_memory(tmp_path):
    path = saved(tmp_path / "a.flac", np.zeros(16_000 * 600, np.int16))
    tracemalloc.start()
    samples = sum(map(len, decoding.stream(path)))
    (late,) = decoding.segments(path, [(598, 599)], [])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (samples, len(late)) == (16_000 * 600, 16_000)
    assert peak < 5e6


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: saved(path, []), "is empty"),
        (lambda path: saved(path, [0.1, np.nan], subtype="FLOAT"), "NaN"),
        (lambda path: saved(path, tone(), rate=10), "sample rate"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"), "Git LFS"),
        (lambda path: path.write_text("<html>Not found</html>"), "not audio"),
        (lambda path: encoded(path, None, "mp4", picture=1), "no sound track"),
        (lambda path: path.write_text("#EXTM3U\n#EXTINF:1,\nreal.wav\n"), "playlist"),
        (lambda path: path.write_text("ffconcat version 1.0\nfile real.wav\n"), "playlist"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(SerError, match=f"bad.wav .*{cause}"):
        recordings.read(tmp_path / "bad.wav")


def test_decoding_follows_no_playlist_even_when_it_is_not_recognised(tmp_path, monkeypatch):
    monkeypatch.setattr("ser.audio.formats.PLAYLIST_STARTS", ())
    saved(tmp_path / "real.wav", tone())
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile real.wav\n")
    with pytest.raises(SerError):
        recordings.read(tmp_path / "list.wav")


@pytest.mark.parametrize("array", [[], ["a"], np.zeros((2, 2, 2)), [np.inf, 0.0], np.eye(100)])
def test_bad_arrays_are_refused(array):
    with pytest.raises(SerError, match="The array"):
        recordings.from_array(array, 16_000)


def test_only_training_refuses_silent_short_and_long_clips():
    silence = recordings.from_array(np.zeros(8000), 8000)
    decoding.check_clip(tone(seconds=decoding.MIN_SECONDS), "a")
    long = np.ones(decoding.MAX_CLIP_SECONDS * 16_000 + 1, np.float32)
    for signal, cause in ((silence, "silence"), (tone(seconds=0.09), "short"), (long, "long")):
        with pytest.raises(SerError, match=f"clip.wav .*{cause}"):
            decoding.check_clip(signal, "clip.wav")


def test_find_skips_stray_files_and_link_loops(tmp_path):
    wanted = ["a/B.WAV", "a/é c.mp3", "film.mp4"]
    for name in [*wanted, "a/._B.WAV", ".DS_Store", ".git/x.wav", "__MACOSX/y.wav", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert formats.find(tmp_path) == [tmp_path / name for name in wanted]


def test_find_tells_transport_streams_from_typescript(tmp_path):
    (tmp_path / "app.ts").write_text("Greeter.hello('ser');\n" * 99)
    (tmp_path / "index.mts").touch()
    recording = encoded(tmp_path / "news.ts", "aac", "mpegts")
    assert formats.find(tmp_path) == [recording]


@pytest.mark.parametrize("name", ["a.pcm", "a.RAW"])
def test_bare_samples_are_found_and_named_until_they_have_a_header(tmp_path, name):
    (path := tmp_path / name).write_bytes((noise(5000) * 2**15).astype("<i2").tobytes())
    assert formats.find(tmp_path) == [path]
    with pytest.raises(SerError, match=f"{name} has no header.*ffmpeg -f s16le"):
        recordings.read(path)
    converted = saved(tmp_path / "a.wav", noise(5000))
    assert formats.find(tmp_path) == [converted]


def test_the_decoder_is_light_to_import():
    script = "import sys, ser.audio.decoding; assert not {'pandas', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("rate", [8_000, 16_000])
def test_a_channel_is_decoded_as_it_would_be_from_a_file_of_its_own(tmp_path, rate):
    sound = noise((2 * rate, 3))
    path = saved(tmp_path / "three.wav", sound, rate)
    alone = recordings.read(saved(tmp_path / "second.wav", sound[:, 1], rate))
    assert np.array_equal(decoding.whole_clip(path, [], channel=2), alone)
    (part,) = decoding.segments(path, [(0.5, 1)], [], channel=2)
    assert np.array_equal(part, alone[8_000:16_000])
    for lacking in (0, 4):
        with pytest.raises(SerError, match=rf"three\.wav has no channel {lacking}: it has 3"):
            decoding.whole_clip(path, [], channel=lacking)
