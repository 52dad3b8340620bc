"""Which files are recordings, judged by their names and first bytes."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

HEADERLESS_SUFFIXES = frozenset((".pcm", ".raw", ".ulaw", ".alaw", ".sln", ".vox"))
SUFFIXES = HEADERLESS_SUFFIXES | frozenset(
    f".{suffix}"
    for suffixes in (
        "wav wave bwf w64 rf64 flac aif aiff aifc au snd caf sph nist voc wv ape tta tak shn",
        "mp3 mp2 mpa mpga ogg oga opus spx m4a m4b m4r aac adts ac3 eac3 ec3 dts mpc wma mka weba",
        "amr awb 3ga gsm g722 qcp dss oma ra",
        "mp4 m4v mov qt mkv webm avi 3gp 3gpp 3g2 flv f4v wmv asf ogv mxf dv rm rmvb wtv",
        "mpg mpeg vob ts mts m2ts m2t",
    )
    for suffix in suffixes.split()
)
# Transport streams share these with TypeScript.
SOURCE_CODE_SUFFIXES = (".ts", ".mts")
LFS_POINTER = b"version https://git-lfs"
PLAYLIST_STARTS = (b"#extm3u", b"ffconcat", b"[playlist]", b"[internetshortcut]", b"http", b"file")
HEADER = re.compile(
    rb"RIF[FX]|RF64|riff|FORM|fLaC|OggS|ID3|caff|\.snd|NIST|#!AMR|\x1aE\xdf\xa3|....ftyp", re.DOTALL
)
ADD_HEADER = (
    "Give it one with its true rate, encoding and channels, such as: "
    "ffmpeg -f s16le -ar 16000 -ac 1 -i IN.pcm OUT.wav"
)


def find(folder: str | Path) -> list[Path]:
    """The audio and video files below a folder, without hidden files and archive debris."""
    return sorted(path for files in visible_files(folder) for path in _recordings(files))


def visible_files(folder: str | Path) -> Iterator[list[Path]]:
    """The files of each folder, from this one down."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and Path(parent, name).resolve() not in visited
        )
        yield [Path(parent, name) for name in names if not name.startswith(".")]


def fault(head: bytes, name: str) -> str | None:
    """Why a file that starts with these bytes holds no recording."""
    if not head:
        return "is empty (0 bytes). Copy or export it again."
    if head.startswith(LFS_POINTER):
        return "is a Git LFS pointer, not the audio. Run `git lfs pull`."
    if head.removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(PLAYLIST_STARTS):
        return "is a playlist or a link, which ser does not follow. Give the recording itself."
    # FFmpeg must not guess here: it takes some bare samples for MP3 or AMR.
    if Path(name).suffix.lower() in HEADERLESS_SUFFIXES and not HEADER.match(head):
        return f"has no header, so its sample rate and encoding are unknown. {ADD_HEADER}"
    return None


def _recordings(paths: list[Path]) -> list[Path]:
    paths = [path for path in paths if path.suffix.lower() in SUFFIXES and not _is_code(path)]
    bare = {path for path in paths if path.suffix.lower() in HEADERLESS_SUFFIXES}
    converted = {path.stem for path in paths if path not in bare}
    return [path for path in paths if path not in bare or path.stem not in converted]


def _is_code(path: Path) -> bool:
    if path.suffix.lower() not in SOURCE_CODE_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(8192)
    except OSError:
        return False  # Decoding names the cause.
    is_text = b"\0" not in head or head.startswith(codecs.BOM_UTF16_LE)
    return is_text and not head.startswith(LFS_POINTER)
