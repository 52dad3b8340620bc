"""Where the sound lies in a file's bytes.

FFmpeg believes a header's length and stops after the first of several joined files, both without
a word. So it gets each part on its own, and without the tags around it.
"""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ser.audio import formats, losses
from ser.audio.window import Window

WAV = re.compile(rb"R(?:IFF|F64)....WAVE", re.DOTALL)
FLAC = re.compile(rb"fLaC[\0\x80]\0\0\x22")
AIFF = re.compile(rb"FORM....AIF[FC]", re.DOTALL)
OGG = re.compile(rb"OggS\0\x02")
OGG_LATER_PAGE = re.compile(rb"OggS\0[\0\x01\x04\x05]")
TRANSPORT_STREAM = re.compile(rb"(?:G.{187}){5}|(?:....G.{187}){5}", re.DOTALL)
CHUNK_NAME = re.compile(rb"[\w ]{4}")
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
OGG_HEADER_BYTES = 27
LONGEST_LYRICS = 10**6
# Writers disagree on whether a size counts the header.
SLACK_BYTES = 64
# Pairs of format tag and bits.
INTEGER_PCM = {(1, 16), (1, 24), (1, 32), (0xFFFE, 16), (0xFFFE, 24)}
# The mean size of a sample's top byte: 64 in random data, more in text, and far less in sound.
LOUDEST_TOP_BYTE = 52


@dataclass(frozen=True)
class Part:
    """One whole file of those that were joined. Most files have one part."""

    data: Window
    options: dict[str, str] = field(default_factory=dict)
    # The share of its bytes that is there, where the header gives their number.
    share: float = 1.0
    remark: str = ""
    # Where the first packet lies, if that is known and nothing was lost before it.
    first_sound: int | None = None


def split(data: Window) -> Iterator[Part]:
    while data.size:
        if formats.HEADER.match(data[(tag := id3_size(data[:10])) : tag + 8]):
            data = data.cut(tag)
        part, end = _first_part(data)
        yield part
        data = data.cut(end)


def id3_size(head: bytes) -> int:
    """The length of the ID3v2 tag that starts here, or 0."""
    if len(head) < 10 or not head.startswith(b"ID3"):
        return 0
    size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[9:5:-1]))
    has_footer = head[5] & 0x10
    return size + (20 if has_footer else 10)


def _first_part(data: Window) -> tuple[Part, int]:
    """The part that starts here, and where the next one starts."""
    head = data[:8192]
    if WAV.match(head):
        return _wav(data)
    if OGG.match(head):
        return _ogg(data)
    if head[4:8] == b"ftyp":
        end = _mp4_end(data)
        return Part(data.cut(0, end)), end
    if TRANSPORT_STREAM.match(head):
        # Follow the sound when a broadcast moves it to another stream.
        return Part(data, {"merge_pmt_versions": "1"}), data.size
    end = next((data.search(start, 1) for start in (FLAC, AIFF) if start.match(head)), data.size)
    declared = _declared_size(head)
    share = end / declared if declared > end + SLACK_BYTES else 1.0
    return Part(_without_end_tags(data.cut(0, end)), share=share), end


def _declared_size(head: bytes) -> int:
    size = 0
    if head.startswith(b"RIFF"):  # AVI
        size = int.from_bytes(head[4:8], "little")
    elif head.startswith(b"riff"):  # Wave64
        size = int.from_bytes(head[16:24], "little")
    elif head.startswith(b"caff") and (at := head.find(b"data\0")) >= 0:
        size = at + 12 + int.from_bytes(head[at + 4 : at + 12], "big")
    elif head.startswith(b"NIST") and b"shorten" not in head:
        sizes = re.findall(rb"(?:sample_count|channel_count|sample_n_bytes) -i (\d{1,12})", head)
        size = 1024 + math.prod(map(int, sizes))
    elif (at := head.find(ASF_FILE_PROPERTIES)) >= 0:
        size = int.from_bytes(head[at + 40 : at + 48], "little")
    return 0 if is_placeholder(size) else size


def is_placeholder(size: int) -> bool:
    """A writer that cannot go back leaves a large, round number in place of the true size."""
    near_limit = any(abs(size - limit) <= 2**17 for limit in (2**31, 2**32)) or size > 2**60
    is_round = any((size + 128) % step <= 256 for step in (10**8, 2**24))
    return near_limit or (is_round and size > 10**8 - 128)


def _wav(data: Window) -> tuple[Part, int]:
    # FFmpeg searches a WAV's samples for a hidden codec, at ten times the cost of decoding them.
    options = {"max_probe_packets": "1"}
    chunks = {}
    for name, first, size in _chunks(data, 12):
        chunks[name] = data[first : first + min(size, 16)].ljust(16, b"\0")
        if name == b"data":
            break
    if b"data" not in chunks or b"fmt " not in chunks:
        return Part(data, options), data.size
    total = int.from_bytes(data[4:8], "little")
    if b"ds64" in chunks:
        total, size = struct.unpack("<QQ", chunks[b"ds64"])
    encoding, _, _, _, block, bits = struct.unpack("<HHIIHH", chunks[b"fmt "])
    if (encoding, bits) in INTEGER_PCM:
        # Smaller packets cost more calls, and larger ones a longer search.
        options["max_size"] = "8192"
    last = first + size
    # The next file's header follows this one's samples, unless their size is wrong.
    end = data.search(WAV, last if last <= data.size else first)
    if last > end:
        whole = is_placeholder(size) or abs(total - end) <= 8 or last - end <= SLACK_BYTES
        last = end - (end - first) % max(1, block)
        share = 1.0 if whole else (last - first) / size
        return Part(data.cut(0, last), options | {"ignore_length": "1"}, share), end
    rest = _without_end_tags(data.cut(last, end))
    if _is_metadata(rest):
        return Part(data.cut(0, end if size else last), options), end
    if (encoding, bits) in INTEGER_PCM:
        is_sound = _is_sound(rest.cut(-size % max(1, block)), bits // 8)
    else:
        is_sound = rest.size > size  # As when a recorder stopped before it updated the header.
    if size and not is_sound:
        return Part(data.cut(0, end), options, remark=losses.TRAILING_DATA), end
    whole_sound = data.cut(0, last + rest.size)
    remark = losses.SHORT_LENGTH if size else ""
    return Part(whole_sound, options | {"ignore_length": "1"}, remark=remark), end


def _chunks(data: Window, at: int) -> Iterator[tuple[bytes, int, int]]:
    """Each RIFF chunk's name, start and size."""
    while len(head := data[at : at + 8]) == 8 and CHUNK_NAME.match(head):
        size = int.from_bytes(head[4:], "little")
        yield head[:4], at + 8, size
        at += 8 + size + size % 2


def _is_metadata(rest: Window) -> bool:
    """Whether what follows a WAV's samples is chunks, tags or padding."""
    if rest.size <= SLACK_BYTES or b"ID3" in rest[:4]:
        return True
    # Not every writer pads samples of an odd size.
    fits = (size < 2 * rest.size for at in (0, 1) for _, _, size in _chunks(rest, at))
    return any(fits) or rest.search(re.compile(rb"[^\0\xff]"), 0) == rest.size


def _is_sound(rest: Window, width: int) -> bool:
    top_bytes = np.frombuffer(rest[: 2**18], np.int8)[width - 1 :: width]
    return bool(top_bytes.size and np.abs(top_bytes.astype(int)).mean() < LOUDEST_TOP_BYTE)


def _mp4_end(data: Window) -> int:
    at = 0
    while len(head := data[at : at + 16]) == 16:
        if at and head[4:8] == b"ftyp":
            return at
        size, _, long_size = struct.unpack(">I4sQ", head)
        size = long_size if size == 1 else size
        if size < 8:
            break
        at += size
    return data.size


def _ogg(data: Window) -> tuple[Part, int]:
    """Ogg declares no length, but each page declares its own, and the last says that it is."""
    # A picture and its sound have a first page each.
    end = data.search(OGG, data.search(OGG_LATER_PAGE, 0))
    data = _without_end_tags(data.cut(0, end))
    last = data.rfind(b"OggS\0")
    after = data.size - last - _ogg_page_size(data, last)
    is_final = any(flags & 4 for flags in data[last + 5 : last + 6])
    share = last / data.size if after > SLACK_BYTES and not is_final else 1.0
    # The pages before the sound have no sample position.
    first = 0
    while data[first : first + 4] == b"OggS" and not data[first + 6 : first + 14].strip(b"\0\xff"):
        first += _ogg_page_size(data, first)
    remark = losses.CUT_OFF_SOMEWHERE if after < 0 else ""
    return Part(data, share=share, remark=remark, first_sound=first), end


def _ogg_page_size(data: Window, at: int) -> int:
    count = sum(data[at + OGG_HEADER_BYTES - 1 : at + OGG_HEADER_BYTES])
    return OGG_HEADER_BYTES + count + sum(data.cut(at + OGG_HEADER_BYTES)[:count])


def _without_end_tags(data: Window) -> Window:
    while 0 < (size := _end_tag_size(data)) <= data.size:
        data = data.cut(0, data.size - size)
    return data


def _end_tag_size(data: Window) -> int:
    """The length of a last tag in APE, Lyrics3 or ID3v1 form, or 0."""
    tail = data[-128:]
    if len(tail) >= 32 and tail[-32:].startswith(b"APETAGEX"):
        size, _, flags = struct.unpack("<III", tail[-20:-8])
        has_header = flags >> 31
        return size + 32 * has_header
    if tail.endswith((b"LYRICS200", b"LYRICSEND")):
        _, begin, lyrics = data[-LONGEST_LYRICS:].rpartition(b"LYRICSBEGIN")
        return len(begin + lyrics) if begin else 0
    return 128 if tail.startswith(b"TAG") else 0
