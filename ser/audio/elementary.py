"""MP3 and AAC files: bare runs of frames, with tags or damage between them.

FFmpeg passes over some damage without an error, and takes some tags for damage. So the readers
here yield the packets of sound, and for each damaged stretch its number of bytes.
"""

import re
from collections.abc import Iterator

import av

from ser.audio.parts import id3_size
from ser.audio.window import LONGEST_MATCH, Window

LONGEST_PADDING = 2**14
TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
# An MP3's optional first frame, which holds the number of frames and no sound.
LENGTH_HEADER = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\x01-\x0f]|VBRI.{10})(....)", re.DOTALL)


def mp3_frame_count(data: Window) -> int:
    """The count in the length header, or 0."""
    found = LENGTH_HEADER.search(data.cut(id3_size(data[:10]))[:4096])
    return int.from_bytes(found[1], "big") if found else 0


def mp3_packets(packets: Iterator[av.Packet]) -> Iterator[av.Packet | int]:
    """FFmpeg hands over whatever is not a frame together with the frame after it."""
    tag_left = 0
    for packet in packets:
        data = bytes(packet)
        if not tag_left and data[0] == 0xFF:
            yield packet
            continue
        unpadded = data.lstrip(b"\0")
        is_tag = unpadded.startswith(TAGS)
        is_padding = not unpadded and len(data) <= LONGEST_PADDING
        if is_tag and not tag_left and (at := data.find(b"ID3")) >= 0:
            tag_left = at + id3_size(data[at : at + 10])
        if tag_left:
            frame, tag_left = data[tag_left:], max(0, tag_left - len(data))
            if frame.startswith(b"\xff") and not LENGTH_HEADER.search(frame):
                yield av.Packet(frame)
        elif not (is_tag or is_padding or LENGTH_HEADER.search(data)):
            yield len(data)


def aac_packets(packets: Iterator[av.Packet], data: Window) -> Iterator[av.Packet | int]:
    """FFmpeg leaves out whatever is not a frame, so each frame is looked up in the file."""
    at = id3_size(data[:10])
    for packet in packets:
        head = bytes(packet)[:LONGEST_MATCH]
        if data[at : at + len(head)] != head:
            found = data.search(re.compile(re.escape(head)), at)
            yield from _damage(data.cut(at, found))
            at = found
        at += packet.size
        yield packet
    yield from _damage(data.cut(at), at_end=True)


def _damage(skipped: Window, at_end: bool = False) -> Iterator[int]:
    is_padding = at_end and skipped.size <= LONGEST_PADDING and not any(skipped[:])
    if skipped.size and not is_padding and not skipped[:16].startswith(TAGS):
        yield skipped.size
