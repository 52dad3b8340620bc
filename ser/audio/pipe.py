"""Decoding a stream that is still being written, and that cannot be rewound."""

import io
import math
import re
import select
import struct
from collections.abc import Generator, Iterator
from queue import Queue
from threading import Thread
from typing import IO

import av
from av.container import InputContainer

from ser.audio import containers, losses, parts
from ser.audio.clock import Stretch
from ser.audio.losses import Loss
from ser.audio.tracks import Track
from ser.audio.window import Window
from ser.errors import SerError

NAME = "The piped audio"
ADVICE = (
    "Pipe in a format that streams, such as WAV or Ogg, or give the file by its name. For bare "
    "samples, put this before ser: ffmpeg -f s16le -ar 16000 -ac 1 -i - -f wav -"
)
READ_BYTES, MOST_READS_AHEAD = 2**14, 1024
HEAD_BYTES, LONGEST_WAV_HEADER = 12, 2**24
# FFmpeg would wait for kilobytes before it chose a format, and then for seconds of its sound.
SIGNATURES = {b"OggS": "ogg", b"fLaC": "flac", b"\x1aE\xdf\xa3": "matroska", b"RIFF": "wav"}
SHORT_SEARCH = {"analyzeduration": str(av.time_base // 2), "max_probe_packets": "1"}
PLAIN_ENCODINGS = (1, 3, 6, 7, 0xFFFE)  # Integers, floats, A-law, µ-law, and any of them extended
TAGS = re.compile(rb"\0?(?:RIFF|RF64|LIST|JUNK|PEAK|iXML|_PMX|bext|cue |smpl|id3 |ID3|TAG)")


class Pipe:
    """An unbuffered file's bytes as they come.

    A thread reads some way ahead, since a recorder drops the sound that it cannot write while the
    model loads or runs. Ctrl-C during a wait ends the stream, so that its last words get a label.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.was_interrupted = self._has_ended = False
        self._held, self._reads = bytearray(), Queue[bytes | OSError](MOST_READS_AHEAD)
        Thread(target=self._read_ahead, args=(file,), daemon=True).start()

    def peek(self, count: int) -> bytes:
        """Wait for so many bytes, or for the end."""
        while len(self._held) < count and not self._has_ended:
            try:
                data = self._reads.get()
            except KeyboardInterrupt:
                data, self.was_interrupted = b"", True
            if isinstance(data, OSError):
                raise SerError(f"{NAME} cannot be read ({data.strerror}).") from data
            self._held += data
            self._has_ended = not data
        return bytes(self._held[:count])

    def read(self, most: int, unit: int = 1) -> bytes:
        """The whole units that have come, waiting for one."""
        self.peek(unit)
        data = bytes(self._held[: min(most, len(self._held)) // unit * unit])
        del self._held[: len(data)]
        return data

    def _read_ahead(self, file: IO[bytes]) -> None:
        try:
            while (data := file.read(READ_BYTES)) != b"":
                if data:
                    self._reads.put(data)
                else:  # The writer has made the pipe non-blocking.
                    select.select([file], [], [])
            self._reads.put(b"")
        except OSError as error:
            self._reads.put(error)


def stretches(pipe: Pipe, lost: list[Loss]) -> Iterator[Stretch]:
    """The sound on a player's clock, as `containers.stretches` gives a file's."""
    if not pipe.peek(HEAD_BYTES):
        raise SerError(f"{NAME} is empty. Check the command before the `|`.")
    has_sound = False
    for stretch in _parts(pipe):
        if stretch.loss:
            lost[:] = _summed(lost, stretch)
        if stretch.seconds and stretch.loss in ("", losses.DAMAGED, losses.GAP):
            has_sound |= stretch.frame is not None
            yield stretch
    if not has_sound:
        raise SerError(f"{NAME} holds no sound that can be read in order. {ADVICE}")


def _summed(lost: list[Loss], stretch: Stretch) -> list[Loss]:
    """One of each kind, so that hours of a bad line take no memory."""
    others = [loss for loss in lost if loss.kind != stretch.loss]
    return [*others, Loss(stretch.loss, 0, losses.total(lost, stretch.loss) + stretch.seconds)]


def _parts(pipe: Pipe) -> Iterator[Stretch]:
    while parts.WAV.match(pipe.peek(HEAD_BYTES)) and (wav := _pcm_header(pipe)):
        yield from _pcm(pipe, *wav)
        # Tags may follow the samples, and then another file.
        while pipe.peek(1) and not parts.WAV.match(pipe.peek(HEAD_BYTES)):
            found = parts.WAV.search(tags := pipe.peek(READ_BYTES))
            pipe.read(found.start() if found else max(1, len(tags) - HEAD_BYTES))
    if head := pipe.peek(HEAD_BYTES):
        with _open(pipe, SIGNATURES.get(head[:4])) as container:
            yield from Track(container, parts.Part(Window(io.BytesIO(), 0, 0, NAME))).stretches()


def _open(source: Pipe | io.BytesIO, kind: str | None) -> InputContainer:
    options = containers.OPTIONS | SHORT_SEARCH
    try:
        container = av.open(source, "r", kind, container_options=options, **containers.ANY_TAGS)
    except av.FFmpegError as error:
        raise SerError(f"{NAME} cannot be decoded ({error.strerror}). {ADVICE}") from error
    if not any(stream.codec_context for stream in container.streams.audio):
        container.close()
        raise SerError(f"{NAME} has no sound track in a known encoding. {ADVICE}")
    return container


def _pcm_header(pipe: Pipe) -> tuple[bytes, int, int] | None:
    """A WAV's header, the bytes of a sample of all channels, and the size that it declares."""
    at, unit = HEAD_BYTES, 0
    while at < LONGEST_WAV_HEADER and len(head := pipe.peek(at + 8)[at:]) == 8:
        name, size = struct.unpack("<4sI", head)
        at += 8
        if name == b"data":
            return (pipe.read(at), unit, size) if unit else None
        if name == b"fmt ":
            fields = pipe.peek(at + 16)[at:].ljust(16, b"\0")
            encoding, channels, _, _, _, bits = struct.unpack("<HHIIHH", fields)
            unit = channels * -(-bits // 8) if encoding in PLAIN_ENCODINGS else 0
        at += size + size % 2
    return None


def _pcm(pipe: Pipe, header: bytes, unit: int, size: int) -> Iterator[Stretch]:
    """FFmpeg gets only the header, since it would search 64 kB of samples for a hidden codec."""
    with _open(io.BytesIO(header), "wav") as container:
        decoder = container.streams.audio[0].codec_context

        def decoded(most: float) -> Generator[Stretch, None, float]:
            while data := pipe.read(int(min(most, max(unit, READ_BYTES))), unit):
                most -= len(data)
                for frame in decoder.decode(av.Packet(data)):
                    yield Stretch(frame.samples / frame.sample_rate, frame)
            return most

        try:
            if size and not parts.is_placeholder(size):
                if (missing := (yield from decoded(size))) >= unit:
                    yield Stretch(missing / unit / decoder.sample_rate, loss=losses.CUT_OFF)
                    return
                if len(head := pipe.peek(HEAD_BYTES)) < HEAD_BYTES or TAGS.match(head):
                    return
                yield Stretch(0.0, loss=losses.SHORT_LENGTH)
            yield from decoded(math.inf)
        except av.FFmpegError as error:
            raise SerError(f"{NAME} cannot be decoded ({error.strerror}). {ADVICE}") from error
