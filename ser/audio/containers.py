"""Frames from an audio or video file, or the reason why it holds no whole recording."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from ser.errors import SerError

# Only self-contained formats and no protocol, so that a file cannot point FFmpeg elsewhere.
OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# FFmpeg searches a WAV's samples for a hidden codec, at ten times the cost of decoding them.
WAV_OPTIONS = {"max_probe_packets": "1"}
# PyAV 18 stops at a tag that is not UTF-8 unless told otherwise. PyAV 19 has no such option.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
PLAYLIST_STARTS = (b"#extm3u", b"ffconcat", b"[playlist]", b"[internetshortcut]", b"http", b"file")
FORMATS_WITH_LENGTH = {"aiff", "flac", "matroska", "mov", "wv"}
# Tags and padding, which joined or edited MP3s hold between their frames.
MP3_FILLER = (b"ID3", b"TAG", b"APETAGEX", b"\0\0\0\0")
SLACK_SECONDS = 0.15
# Writers disagree on whether a WAV's size counts its header.
SLACK_BYTES = 64
LONGEST_OGG_PAGE = 65_307
CUT_OFF = "is cut off before its end. Copy or export it again."


def frames(path: Path) -> Iterator[av.AudioFrame]:
    """Decode the first sound track."""
    try:
        with path.open("rb") as file:
            if fault := _fault_in_bytes(file, path.stat().st_size):
                raise SerError(f"{path} {fault}")
            file.seek(0)
            options = OPTIONS | WAV_OPTIONS if file.peek(12)[8:12] == b"WAVE" else OPTIONS
            with av.open(file, "r", container_options=options, **ANY_TAGS) as opened:
                yield from _decode(opened, path)
    except av.FFmpegError as error:
        raise SerError(
            f"{path} is damaged, cut off or not audio ({error.strerror}). Copy or export it again."
        ) from error
    except OSError as error:
        raise SerError(f"{path} cannot be read ({error.strerror}).") from error


def _decode(container: InputContainer, path: Path) -> Iterator[av.AudioFrame]:
    if not container.streams.audio:
        raise SerError(f"{path} has no sound track.")
    track = container.streams.audio[0]
    is_mp3 = container.format.name == "mp3"
    declared, reached = _declared_seconds(container), 0.0
    # A video's picture may outlast its sound, so every stream counts towards the length.
    for packet in container.demux(*container.streams):
        if packet.pts is not None and packet.time_base:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if is_mp3 and bytes(packet).startswith(MP3_FILLER):
            declared = 0.0  # FFmpeg counts the filler as sound
        elif packet.stream is track:
            yield from track.decode(packet)
    if reached < declared - SLACK_SECONDS:
        raise SerError(f"{path} {CUT_OFF}")


def _declared_seconds(container: InputContainer) -> float:
    """The length in the header, or 0 where FFmpeg only estimates one."""
    name = container.format.name.partition(",")[0]
    # An MP3's start delay comes from the same optional header as its length.
    declared = name in FORMATS_WITH_LENGTH or (name == "mp3" and container.start_time)
    return (container.duration or 0) / av.time_base if declared else 0.0


def _fault_in_bytes(file: BinaryIO, size: int) -> str | None:
    head = file.read(64)
    if not head:
        return "is empty (0 bytes). Copy or export it again."
    if head.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the audio. Run `git lfs pull`."
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(PLAYLIST_STARTS):
        return "is a playlist or a link, which ser does not follow. Give the recording itself."
    if head.startswith(b"RIFF") and _riff_is_cut(head, size):
        return CUT_OFF
    if head.startswith(b"OggS") and _ogg_is_cut(file, size):
        return CUT_OFF
    return None


def _riff_is_cut(head: bytes, size: int) -> bool:
    declared = int.from_bytes(head[4:8], "little") + 8
    # A recorder that writes to a pipe leaves a size near 2 or 4 GiB in place of the true one.
    streamed = any(abs(declared - placeholder) <= 2**17 for placeholder in (2**31, 2**32))
    return not streamed and declared > size + SLACK_BYTES


def _ogg_is_cut(file: BinaryIO, size: int) -> bool:
    """Ogg declares no length, but its last page declares its own."""
    file.seek(max(0, size - LONGEST_OGG_PAGE))
    tail = file.read()
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
