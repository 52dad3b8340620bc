"""Frames and silences from an audio or video file, or the reason why it holds no recording."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import av
from av.container import InputContainer

from ser.audio import formats, losses, parts
from ser.audio.clock import Stretch
from ser.audio.losses import AGAIN, Loss
from ser.audio.tracks import Track
from ser.audio.window import Window
from ser.errors import SerError

Encoded = str | os.PathLike[str] | IO[bytes] | Window

OPTIONS = {
    # Only self-contained formats and no protocol, so that a file cannot point FFmpeg elsewhere.
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,g722,gsm,"
    "loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,ogg,oma,qcp,rm,shn,tak,tta,voc,"
    "w64,wav,wtv,wv",
    "protocol_whitelist": "none",
}
# These list no tracks, so sound that starts late is found only by reading on.
UNLISTED_FORMATS = {"flv", "mpeg", "mpegts"}
LONG_SEARCH = {"probesize": str(2**28), "analyzeduration": str(3600 * av.time_base)}
# PyAV 18 stops at a tag that is not UTF-8 unless told otherwise. PyAV 19 has no such option.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
MOST_BYTES_IN_MEMORY = 2**26


def stretches(source: Encoded, name: str, lost: list[Loss]) -> Iterator[Stretch]:
    """The sound on a player's clock. `lost` gains each loss before the sound that follows it."""
    position = decoded = 0.0
    carried_bytes = 0
    with bytes_of(source, name) as data, _read_errors(name):
        if fault := formats.fault(data[:64], name):
            raise SerError(f"{name} {fault}")
        for part in parts.split(data):
            try:
                container = _open(part, name)
            except SerError:
                if not decoded:
                    raise
                bytes_before = part.data.start - data.start
                lost.append(Loss(losses.CUT_OFF, position, decoded * part.data.size / bytes_before))
                continue
            if part.remark:
                lost.append(Loss(part.remark, position))
            with container:
                track = Track(container, part)
                for stretch in track.stretches():
                    if stretch.loss:
                        lost.append(Loss(stretch.loss, position, stretch.seconds or float("inf")))
                    if stretch.seconds and stretch.loss in ("", losses.DAMAGED, losses.GAP):
                        position += stretch.seconds
                        decoded += 0 if stretch.loss else stretch.seconds
                        yield stretch
                carried_bytes += track.carried_bytes
    # Gaps are a recorder's own pauses, unless most of the file's bytes were unreadable too.
    kinds = (*losses.UNREAD, losses.GAP) if carried_bytes < data.size / 2 else losses.UNREAD
    losses.check_mostly_whole(name, decoded, losses.total(lost, *kinds))


@contextmanager
def bytes_of(source: Encoded, name: str) -> Iterator[Window]:
    """Open a path, or wrap a file object, which stays open. Even a pipe can then be read twice."""
    if isinstance(source, Window):
        yield source
        return
    with ExitStack() as stack:
        with _read_errors(name):
            if isinstance(source, str | os.PathLike):
                source = stack.enter_context(Path(os.fsdecode(source)).open("rb"))
            if isinstance(source.read(0), str):
                raise SerError(f'{name} is open as text. Open it with mode "rb".')
            if not (hasattr(source, "seekable") and source.seekable()):
                copy = stack.enter_context(SpooledTemporaryFile(MOST_BYTES_IN_MEMORY))
                shutil.copyfileobj(source, copy)
                source = copy
            # A buffer that was just written or read stands at its end, not at a recording.
            start = source.tell()
            start = start if formats.HEADER.match(source.read(8)) else 0
            source.seek(0, os.SEEK_END)
            data = Window(source, start, source.tell() - start, name)
        yield data


@contextmanager
def _read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SerError(f"{name} cannot be read ({cause}).") from error


def _open(part: parts.Part, name: str) -> InputContainer:
    for search in ({}, LONG_SEARCH):
        options = OPTIONS | part.options | search
        try:
            container = av.open(part.data.cut(0), "r", container_options=options, **ANY_TAGS)
        except av.FFmpegError as error:
            message = f"{name} is damaged, cut off or not audio ({error.strerror}). {AGAIN}"
            if not formats.HEADER.match(head := part.data[:4096]) and not head.isascii():
                message += f" If it holds bare samples, it has no header. {formats.ADD_HEADER}"
            raise SerError(message) from error
        streams, kind = container.streams.audio, container.format.name
        if any(stream.codec_context for stream in streams):
            return container
        container.close()
        if streams:
            raise SerError(f"{name} has sound in an unknown encoding. Export it as WAV or FLAC.")
        if kind not in UNLISTED_FORMATS:
            break
    raise SerError(f"{name} has no sound track.")
