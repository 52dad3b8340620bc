"""Decodes an open container's sound track, going on past damage as a player does."""

from collections.abc import Iterator
from itertools import chain

import av
from av.container import InputContainer
from av.stream import Disposition

from ser.audio import clock, elementary, losses, parts
from ser.audio.clock import Clock, Picture, Stretch

# Only these formats have timestamps of their own. In the rest, FFmpeg counts the frames.
TIMED_FORMATS = {"asf", "avi", "flac", "flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "ogg"}
EXACT_JITTER = {"flac": 0.001, "mpegts": 0.015}
RESTARTING_FORMATS = {"mpeg", "mpegts"}
# These formats state their length. For the rest, FFmpeg may only estimate it.
FORMATS_WITH_LENGTH = {"aiff", "ape", "au", "flac", "flv", "matroska", "mxf", "tta", "wv"}
SLACK_SECONDS = 0.15
# A header that claims over an hour, of which under a hundredth is there, is taken to be wrong.
MADE_UP_SECONDS, MADE_UP_SHARE = 3600, 0.01
PACKET_OVERHEAD, SLACK_BYTES = 32, 2**12
MOST_READ_ERRORS = 100
# AMR sends a pause as frames of at most this size, which FFmpeg does not decode.
AMR_PAUSE_BYTES = 7


class Track:
    """The sound that a player would choose in one part of a file."""

    def __init__(self, container: InputContainer, part: parts.Part) -> None:
        self._container, self._part = container, part
        self._format = container.format.name.partition(",")[0]
        self._stream = min(container.streams.audio, key=_rank)
        self._tick = float(self._stream.time_base or 0)
        self._origin = (container.start_time or 0) / av.time_base
        self._picture = Picture(self._origin)
        self._starts_late = self._broke_off = False
        # The latest timestamps of the sound, and of any stream.
        self._sound_end = self._end = self._origin
        self._decoded_bytes, self._decoded_seconds, self._frame_seconds = 0, 0.0, 0.0
        self.carried_bytes = self._packet_count = self._first_byte = 0

    @property
    def _lacks_start(self) -> bool:
        return self._part.first_sound is not None and self._first_byte > self._part.first_sound

    def stretches(self) -> Iterator[Stretch]:
        """Frames and silences in order, then what is missing at the end."""
        streams = self._container.streams.audio
        if len(streams) > 1 and sum(map(_is_default, streams)) != 1:
            yield Stretch(0.0, loss=losses.SEVERAL_TRACKS)
        length = unread = 0.0
        for stretch in self._placed():
            # FLAC numbers its samples, so a gap is never the recorder's.
            if stretch.loss == losses.DAMAGED or (stretch.loss and self._format == "flac"):
                unread += stretch.seconds
                continue
            if unread:
                yield Stretch(unread, loss=losses.DAMAGED)
            length, unread = length + unread + stretch.seconds, 0.0
            yield stretch
        yield from self._ending(length, unread)

    def _placed(self) -> Iterator[Stretch]:
        decoded = self._decoded()
        if self._format not in TIMED_FORMATS or (first := next(decoded, None)) is None:
            return decoded
        if self._lacks_start and 0 < self._origin < clock.SPARE_SILENCE:
            # FFmpeg starts the clock at the first page that survived.
            first, decoded = (
                Stretch(self._origin, None, 0.0, losses.DAMAGED),
                chain([first], decoded),
            )
        zero = self._origin if self._starts_late or first.time is None else first.time
        jitter = EXACT_JITTER.get(self._format, clock.JITTER_SECONDS)
        restarts = self._format in RESTARTING_FORMATS
        return Clock(zero, self._picture, jitter, restarts).place(chain([first], decoded))

    def _decoded(self) -> Iterator[Stretch]:
        decoder = self._stream.codec_context
        if self._format == "flac":
            decoder.options = {"err_detect": "crccheck+explode"}
        for packet in chain(self._frames_and_junk(), [None]):
            if isinstance(packet, int):
                yield self._by_size(packet)
                continue
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                if packet is not None:
                    yield self._stand_in(packet)
                continue
            self._decoded_bytes += packet.size if packet else 0
            for frame in frames:
                self._frame_seconds = frame.samples / max(1, frame.sample_rate)
                self._decoded_seconds += self._frame_seconds
                time = None if frame.pts is None else frame.pts * self._tick
                yield Stretch(self._frame_seconds, frame, time)

    def _frames_and_junk(self) -> Iterator[av.Packet | int]:
        if self._format in ("mp3", "wav") and self._stream.codec_context.name.startswith("mp"):
            return elementary.mp3_packets(self._packets())
        if self._format == "aac":
            return elementary.aac_packets(self._packets(), self._part.data)
        return self._packets()

    def _packets(self) -> Iterator[av.Packet]:
        """The track's packets. Those of other streams only move the clocks."""
        ticks = [float(stream.time_base or 0) for stream in self._container.streams]
        videos = self._container.streams.video
        picture = next(
            (s.index for s in videos if Disposition.attached_pic not in s.disposition), -1
        )
        sound, is_first = self._stream.index, True
        for packet in self._demux():
            index = packet.stream_index
            if not self._packet_count:
                self._first_byte = packet.pos or 0
            self.carried_bytes += packet.size
            self._packet_count += 1
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                time = stamp * ticks[index]
                end = time + (packet.duration or 0) * ticks[index]
                self._end = max(self._end, end)
                if index == picture:
                    self._picture.show(time)
                elif index == sound:
                    self._sound_end = max(self._sound_end, end)
                    if is_first:
                        self._starts_late = time - self._origin > clock.JITTER_SECONDS
                        is_first = False
            if index == sound and packet.size:
                yield packet

    def _demux(self) -> Iterator[av.Packet]:
        errors = 0
        while errors < MOST_READ_ERRORS:
            try:
                for packet in self._container.demux():
                    if packet.size:
                        errors, self._broke_off = 0, False
                        yield packet
                return
            except IndexError:
                return  # PyAV 18 ends so when a stream has appeared midway.
            except av.FFmpegError:
                errors, self._broke_off = errors + 1, True

    def _stand_in(self, packet: av.Packet) -> Stretch:
        """Silence as long as a packet that cannot be decoded."""
        seconds = (packet.duration or 0) * self._tick or self._frame_seconds
        if self._stream.codec_context.name.startswith("amr") and packet.size <= AMR_PAUSE_BYTES:
            return Stretch(seconds)
        if self._format in TIMED_FORMATS:
            time = None if packet.pts is None else packet.pts * self._tick
            # An edit list hides the packets before its start.
            return Stretch(0.0 if packet.is_discard else seconds, None, time, losses.DAMAGED)
        # Here a packet runs to the next frame header that survived, so its size tells more.
        return self._by_size(packet.size)

    def _by_size(self, size: int) -> Stretch:
        """Silence for as many frames as so many bytes hold."""
        if not self._decoded_seconds:
            byte_rate = (self._stream.codec_context.bit_rate or 0) / 8
            return Stretch(size / byte_rate if byte_rate else 0.0, loss=losses.DAMAGED)
        frames = size / self._decoded_bytes * self._decoded_seconds / self._frame_seconds
        return Stretch(round(frames) * self._frame_seconds, loss=losses.DAMAGED)

    def _ending(self, length: float, unread: float) -> Iterator[Stretch]:
        """`length` seconds were placed, and `unread` more could not be decoded."""
        declared, reached = self._declared_and_reached(length, unread)
        missing = declared - reached
        if self._format == "mp3" and declared:
            unread = 0.0  # The header tells junk from lost frames.
        if unread:
            yield Stretch(unread, loss=losses.DAMAGED_END)
        exact = self._part.share < 1 or self._format == "flac"
        if missing > (EXACT_JITTER["flac"] if exact else SLACK_SECONDS):
            absurd = declared > MADE_UP_SECONDS and reached < MADE_UP_SHARE * declared
            # A cut would spoil a FLAC's last frame, so this one is an excerpt with an old header.
            if absurd or (self._format == "flac" and not unread):
                yield Stretch(0.0, loss=losses.MADE_UP_LENGTH)
            else:
                yield Stretch(missing, loss=losses.CUT_OFF)
        elif self._broke_off and not declared:
            yield Stretch(0.0, loss=losses.CUT_OFF_SOMEWHERE)

    def _declared_and_reached(self, length: float, unread: float) -> tuple[float, float]:
        """The length in the header, or 0, and how much of it the file holds."""
        duration = (self._container.duration or 0) / av.time_base
        if 0 < self._part.share < 1:
            return (length + unread) / self._part.share, length + unread
        if self._format == "mp3":
            frames = elementary.mp3_frame_count(self._part.data)
            return min(duration, frames * self._frame_seconds), length
        if self._lacks_start:
            return duration, length + unread
        size = self._part.data.size - self._first_byte
        unused = size - self.carried_bytes - PACKET_OVERHEAD * self._packet_count
        if self._format in ("asf", "matroska") and unused > max(SLACK_BYTES, size / 2):
            return duration, self._sound_end
        # AVI and ASF may overstate a length, so it counts only when bytes were unreadable too.
        if self._format == "mov" or (self._format in ("avi", "asf") and unused > SLACK_BYTES):
            start = (self._stream.start_time or 0) * self._tick
            end = self._end if self._format == "asf" else self._sound_end - start
            return (self._stream.duration or 0) * self._tick, end
        if self._format in FORMATS_WITH_LENGTH:
            # A video's picture may outlast its sound, so every stream counts.
            return duration, max(self._end, length + unread)
        return 0.0, length


def _is_default(stream: av.AudioStream) -> bool:
    return Disposition.default in stream.disposition


def _rank(stream: av.AudioStream) -> tuple[bool, bool, bool]:
    """A track that can be decoded comes first, then the default, then one with sound in it."""
    decoder = stream.codec_context
    return decoder is None, not _is_default(stream), not (decoder and decoder.sample_rate)
